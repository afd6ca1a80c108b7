"""A tree of coordinate frames, as TF describes it, for bags and nodes alike.

It composes the newest transform of each link, and never waits or interpolates. Localisers stamp
map → odom up to a second ahead, so a link counts as fresh while its stamp goes on changing.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry import Pose
from ..messages.base import SpatialPose
from ..messages.tf import Transform
from ..task import Entity, Part

BASE_FRAMES = "base_footprint", "base_link"  # REP 105 and REP 120
MAX_FRAMES = 10_000


def matrix_of(pose: SpatialPose) -> np.ndarray:
    """The (4, 4) matrix of a position and a quaternion of any length. Zero is no rotation."""
    px, py, pz, x, y, z, w = pose
    s = 2 / (x * x + y * y + z * z + w * w or math.inf)
    return np.array(
        [
            (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), px),
            (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), py),
            (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), pz),
            (0, 0, 0, 1),
        ]
    )


def spatial_pose(pose: Sequence[float], unit: float = 1.0) -> SpatialPose:
    """A point or a pose on the floor, with lengths in `unit` metres, in three dimensions."""
    x, y, yaw = [*pose, 0.0][:3]
    return x * unit, y * unit, 0.0, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)


def planar_pose(matrix: np.ndarray, unit: float = 1.0) -> Pose:
    """A (4, 4) pose as seen from above, with lengths in `unit` metres."""
    return matrix[0, 3] / unit, matrix[1, 3] / unit, math.atan2(matrix[1, 0], matrix[0, 0])


def quaternion_of(matrix: np.ndarray) -> tuple[float, ...]:
    """The (x, y, z, w) of a (4, 4) pose, with its largest value positive."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix[:3, :3].tolist()
    # Each row is the quaternion times four times one of its values.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    row = rows[max(range(4), key=lambda index: rows[index][index])]
    length = math.hypot(*row)
    return tuple(value / length for value in row)


def state_of(matrix: np.ndarray, entity: Entity, unit: float = 1.0) -> tuple[float, ...]:
    """An entity's state, given its (4, 4) pose, with lengths in `unit` metres."""
    if not entity.space.is_3d:
        return tuple(map(float, planar_pose(matrix, unit)[: entity.size]))
    turn = quaternion_of(matrix) if entity.space.is_oriented else ()
    return *(matrix[:3, 3] / unit).tolist(), *turn


def transform_action(
    matrix: np.ndarray, action: Sequence[float], part: Part, unit: float = 1.0
) -> Sequence[float]:
    """A 3-D part's action in another frame, given the (4, 4) pose of its present frame there.

    A velocity stays about the hand, so only its axes change.
    """
    if not part.kind.is_target:
        return (np.reshape(action, (-1, 3)) @ matrix[:3, :3].T).ravel().tolist()
    pose = [*np.multiply(action[:3], unit), *action[3:], 0.0, 0.0, 0.0, 1.0][:7]
    return state_of(matrix @ matrix_of(pose), part.entity, unit)


@dataclass
class _Link:
    transform: Transform
    advanced: float  # when its stamp last changed; infinity for a static link

    @cached_property
    def matrix(self) -> np.ndarray:
        return matrix_of(self.transform.pose)


class TransformTree:
    """`now` is in seconds, on any one steady clock. Frames are named without a leading slash."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child

    def add(self, transforms: Iterable[Transform], now: float, is_static: bool = False) -> None:
        """Take the transforms of one message. As in tf2, an unsound one is ignored."""
        for transform in transforms:
            parent, child, pose, stamp = transform
            is_sound = sum(map(abs, pose)) < 1e9 and any(pose[3:]) and "" != child != parent != ""
            old = self._links.get(child)
            if is_sound and (old or len(self._links) < MAX_FRAMES):
                advanced = old.advanced if old and 0 != stamp == old.transform.stamp else now
                self._links[child] = _Link(transform, math.inf if is_static else advanced)

    def lookup(self, frame: str, seen_from: str) -> np.ndarray | None:
        """The (4, 4) pose of `frame` in `seen_from`, or None if no links join them."""
        if (path := self._path(frame, seen_from)) is None:
            return None
        up, down = map(_product, path)
        return np.linalg.solve(down, up) if path[1] else up

    def age(self, frame: str, seen_from: str, now: float) -> float:
        """The seconds since the stalest link between two frames advanced; ∞ if there is none."""
        if (path := self._path(frame, seen_from)) is None:
            return math.inf
        return max([0.0, *(now - link.advanced for links in path for link in links)])

    def gives_pose(
        self, transforms: Sequence[Transform], frame: str, seen_from: str
    ) -> Transform | None:
        """The one of a message's `transforms` that makes a new reading of `frame`, if any.

        That is the moving link nearest to it: odom → base_link, and not map → odom.
        """
        up, down = self._path(frame, seen_from) or ([], [])
        moving = (link.transform for link in up + down[::-1] if link.advanced < math.inf)
        nearest = next(moving, None)
        return nearest if nearest in transforms else None

    def mounting(self, sensor: str, base: str = "") -> np.ndarray | None:
        """The (4, 4) pose of a sensor on the robot, or None if TF has not said.

        `base` is the frame whose pose the robot reports. If TF lacks it, the usual names are tried.
        """
        for name in base, *BASE_FRAMES:
            if (matrix := self.lookup(sensor or name, name)) is not None:
                return matrix
        return None

    def _path(self, frame: str, other: str) -> tuple[list[_Link], list[_Link]] | None:
        """The links from each frame up to the first ancestor that they share."""
        ours, theirs = self._ancestors(frame), self._ancestors(other)
        shared = next((name for name in ours if name in theirs), None)
        if shared is None:
            return None
        up, down = (list(names)[: names[shared]] for names in (ours, theirs))
        return [self._links[name] for name in up], [self._links[name] for name in down]

    def _ancestors(self, frame: str) -> dict[str, int]:
        """The frame and those above it, each with its distance. A loop ends the list."""
        found = {frame: 0}
        while (link := self._links.get(frame)) and (frame := link.transform.parent) not in found:
            found[frame] = len(found)
        return found


def _product(links: list[_Link]) -> np.ndarray:
    matrix = np.eye(4)
    for link in links:
        matrix = link.matrix @ matrix
    return matrix
