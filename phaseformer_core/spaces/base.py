"""The interface of a space: what the state of one kind of entity is."""

from abc import ABC, abstractmethod

import numpy as np

from ..geometry import Pose, PoseLike

Centre = tuple[float, float]  # an entity's middle, in its own frame


class Space(ABC):
    """A state is a vector of `size` values. A change of state has as many.

    The static methods are kernels: they are compiled into the control step, so they must not
    allocate, and may call only `inline` functions. Each gets the entity's own slice of an
    observation. A `frame` is the planar pose along whose axes the network sees the world.
    """

    #: The `kind` in a task file.
    name: str
    #: The names of the values. If there are none, each entity lists its `joints`.
    axes: tuple[str, ...] = ()
    #: How many of the first values are a position in a frame, in the task's unit of length.
    lengths: int = 0
    #: The values that wrap at 2π.
    angles: tuple[int, ...] = ()
    #: The index of the first of four values that are a rotation, if there are any.
    quaternion: int | None = None

    @property
    def is_spatial(self) -> bool:
        """Whether a state is given in a frame, and so can be drawn and transformed."""
        return self.lengths > 0

    @property
    def is_3d(self) -> bool:
        """Whether a state has a height."""
        return self.lengths == 3

    @property
    def is_oriented(self) -> bool:
        """Whether a state is itself a frame."""
        return bool(self.angles) or self.quaternion is not None

    def positions(self, states: np.ndarray) -> np.ndarray:
        """(..., size) states without their orientation."""
        return states[..., : self.lengths or None]

    def embedded_size(self, size: int) -> int:
        """How many values `embed` writes."""
        return size + len(self.angles)

    def transform(self, origin: Pose, state: PoseLike) -> tuple[float, ...]:
        """origin · state. Each value of `state` may be an array, as in `states.T`."""
        return tuple(state)

    def mirror(self, states: np.ndarray, x: float, axis: float) -> np.ndarray:
        """(n, size) states reflected in the line at `x`. `axis` is the entity's own symmetry."""
        raise NotImplementedError(f"a {self.name} has no mirror image")

    @staticmethod  # noqa: B027
    def spin(state: np.ndarray, angle: float) -> None:
        """Turn an oriented `state` in place about its own z axis."""

    @staticmethod  # noqa: B027
    def align(state: np.ndarray, previous: np.ndarray, folds: int) -> None:
        """Of the ways to write `state`, take in place the nearest to `previous`.

        With `folds` above 1, those include its spins by that part of a turn.
        """

    @staticmethod
    @abstractmethod
    def embed(state: np.ndarray, radius: float, point: np.ndarray) -> None:
        """Write the state as a Euclidean `point`, in which one radian counts as `radius`."""

    @staticmethod
    @abstractmethod
    def difference(start: np.ndarray, end: np.ndarray, out: np.ndarray) -> None:
        """Write the tangent vector at `start` that leads to `end`."""

    @staticmethod
    @abstractmethod
    def displace(state: np.ndarray, change: np.ndarray) -> None:
        """Move `state` in place by a small tangent vector."""

    @staticmethod
    @abstractmethod
    def frame_of(state: np.ndarray, centre: Centre) -> Pose:
        """The planar pose of the entity's middle."""

    @staticmethod
    @abstractmethod
    def write_state(state: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray) -> int:
        """Write the state as the network's features, and return how many there are."""

    @staticmethod
    @abstractmethod
    def write_change(
        start: np.ndarray, end: np.ndarray, centre: Centre, frame: Pose, out: np.ndarray
    ) -> None:
        """Write `end` minus `start` as `size` features."""

    @staticmethod
    @abstractmethod
    def goal_error(state: np.ndarray, goal: np.ndarray, centre: Centre, radius: float) -> float:
        """The distance to `goal`, which is a whole state or only its position."""
