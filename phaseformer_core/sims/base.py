"""The interface of a simulator, and how to make the one that a task names."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..datasets.demonstrations import Demonstrations
from ..datasets.scans import Scans
from ..errors import InputError
from ..settings import Settings, convert
from ..task import Pose, Task
from . import import_simulator
from .scene import NOBODY, Scene
from .solids import Solid

EXPERT_ATTEMPTS = 100  # failures in a row, after which the expert is given up
BEAMS = 3600  # of the LaserScan that stands for a simulator's points

S = TypeVar("S", bound=Settings)


class Published(NamedTuple):
    """How a benchmark's authors end an episode."""

    steps: int
    ends_on_success: bool


class Shown(NamedTuple):
    """One demonstration, with an entry for each step."""

    states: np.ndarray
    actions: np.ndarray
    scans: Sequence[np.ndarray | None]


class Simulator(ABC):
    """A simulated world. A subclass must write `begin` and `advance`; the rest has defaults.

    Callers use `reset` and `step`. States and actions are laid out as in the task, in its units.
    One is also made just to draw its scene, so slow set-up belongs in `begin`.
    """

    #: The keys that a task file may give beside `kind`. Their values are in `settings`.
    settings_type: ClassVar[type[Settings]] = Settings
    #: The protocol of `evaluate --published`, if there is one.
    published: Published | None = None
    #: The true state.
    state: np.ndarray
    #: Set it, to "collision" for example, to end the episode with that outcome.
    failure = ""
    #: Set it to end the episode now, as a success if it is `on_goal`.
    finished = False
    #: From 0 to 1, if the benchmark scores episodes.
    episode_score: float | None = None
    #: How many episodes `demonstrate` gives by default.
    usual_episodes = 1024
    #: The most that one may take, if the task has no `time_limit`.
    expert_seconds = 60.0
    #: The number, from 0, of the demonstration that is being given; None in any other episode.
    demonstration: int | None = None
    #: For `Controller(footprint=...)`, if there are scans to keep it clear.
    footprint: ArrayLike | None = None
    #: The pose on the base that `beams` come from, if that is not its centre.
    laser_mounting: Pose | None = None
    #: The name of the route that the controller was told to take, if any.
    route: str | None = None

    def __init__(self, task: Task) -> None:
        self.task = task

    @cached_property
    def settings(self) -> Settings:
        """The task's keys for this simulator, as a `settings_type`."""
        return read_settings(self.task, self.settings_type)

    @abstractmethod
    def begin(self, seed: int) -> ArrayLike:
        """Set up an episode that depends on `seed` alone, and return its first state."""

    @abstractmethod
    def advance(self, action: np.ndarray, dt: float) -> ArrayLike:
        """Apply `action` for `dt` seconds, and return the new state."""

    @classmethod  # noqa: B027
    def check(cls, task: Task) -> None:
        """Raise ValueError if it cannot simulate the task's entities and action."""

    @classmethod  # noqa: B027
    def require_installed(cls) -> None:
        """Raise InputError if it is known, with no slow set-up, to lack a library."""

    def observe(self) -> np.ndarray | None:
        """What the sensors report of `state`, or None for a lost message."""
        return self.sensed

    @property
    def sensed(self) -> np.ndarray:
        """`state` as a demonstration keeps it: with any drift of odometry, or a tracker's noise."""
        return self.state.copy()

    def scan(self) -> np.ndarray | None:
        """The laser's returns at this observation, (n, 2) m in the base's frame, if it has any.

        None between two scans, and with no laser.
        """
        return None

    def beams(self) -> tuple[np.ndarray, np.ndarray] | None:
        """`scan` as a driver gives it: evenly spaced angles, and the m along each, or inf."""
        if (points := self.scan()) is None:
            return None
        ranges, (x, y) = np.full(BEAMS, np.inf), np.reshape(points, (-1, 2)).T
        nearest = np.round(np.arctan2(y, x) / (2 * np.pi) * BEAMS).astype(int)
        np.fmin.at(ranges, nearest % BEAMS, np.hypot(x, y))
        return np.arange(BEAMS) * 2 * np.pi / BEAMS, ranges

    @property
    def people(self) -> np.ndarray:
        """Where they are now, (n, 3): x, y and radius."""
        return NOBODY

    @property
    def on_goal(self) -> bool:
        """Whether `state` is a success. By default, whether it meets the task's `goal`."""
        goal = self.task.goal
        return bool(goal and self.task.goal_error(self.state) <= goal.tolerance)

    @property
    def action(self) -> np.ndarray:
        """The action being held. After `reset` it keeps the robot where it is."""
        return self._action.copy()

    @property
    def velocity(self) -> np.ndarray:
        """For odometry: the true value of a velocity action. By default, the commanded one."""
        return self.action

    def collides(self, state: ArrayLike) -> bool:
        """Whether the robot touches an obstacle in `state`."""
        return False

    def scene(self) -> Scene:
        """What pictures, the window and RViz draw."""
        return Scene(self.task)

    def solids(self, state: ArrayLike) -> list[Solid]:
        """The shapes of a world in 3-D at any `state`. It needs no episode, and disturbs none."""
        return []

    def jog(self, action: ArrayLike, step: ArrayLike, grips: bool) -> np.ndarray | None:
        """For teleoperation: the action after `action` that moves the hand by a small `step`.

        None if the robot has no hand. It needs no episode.
        """
        return None

    def route_of(self, states: np.ndarray) -> int | None:
        """The index of the route that an episode took, if the world has routes."""
        return None

    def metrics(self, paths: Sequence[np.ndarray]) -> dict[str, float | list[float]]:
        """Its own figures for a set of episodes, given the true states of each."""
        return {}

    def in_gymnasium(self) -> "Simulator":
        """The same world as a Gymnasium environment, for `evaluate --gym`."""
        raise InputError(
            f"the simulator of task {self.task.name} has no Gymnasium twin; leave out `gym`"
        )

    def expert(self) -> ArrayLike:
        """The action that a demonstrator takes in `state`."""
        raise InputError(
            f"the simulator of task {self.task.name} has no expert to demonstrate it; "
            "record demonstrations instead"
        )

    @property
    def expert_is_done(self) -> bool:
        """Whether a demonstration ends here."""
        return self.on_goal

    @property
    def has_expert(self) -> bool:
        """Whether the subclass has its own `expert` or `demonstrate`."""
        own = type(self)
        return (own.expert, own.demonstrate) != (Simulator.expert, Simulator.demonstrate)

    def demonstrate(
        self,
        episodes: int | None = None,
        seed: int = 0,
        progress: Callable[[], object] = lambda: None,
    ) -> Demonstrations:
        """Successful episodes of the `expert`. `progress` is called after each."""
        random, shown = np.random.default_rng([seed, 1]), []
        self.route = None
        try:
            for number in range(episodes or self.usual_episodes):
                self.demonstration = number
                shown.append(self._first_success(random))
                progress()
        finally:
            self.demonstration = None
        return join_shown(shown, self.task.rate)

    def reset(self, seed: int) -> np.ndarray:
        """Begin an episode, and return its first observation."""
        self.failure, self.finished, self.episode_score = "", False, None
        return self._start_from(self.begin(seed))

    def step(self, action: ArrayLike | None, dt: float | None = None) -> np.ndarray | None:
        """Hold `action` (None: the last one) for `dt` seconds, by default 1 / rate.

        Returns the observation, or None if that message was lost.
        """
        if action is not None:
            command = np.array(action, float)
            if np.isnan(command).any():
                raise InputError(f"the command {command.tolist()} is not a number")
            self._receive(command)
        self._set_state(self.advance(self._action, 1 / self.task.rate if dt is None else float(dt)))
        return self.observe()

    @property
    def has_ended(self) -> bool:
        """Whether the simulator has ended the episode, by `failure` or by `finished`."""
        return bool(self.failure or self.finished)

    @classmethod
    def checked_settings(cls, task: Task, source: object) -> Settings:
        """The task's settings for this simulator, once they and the task are found to suit it."""
        settings = read_settings(task, cls.settings_type, source)
        try:
            cls.check(task)
        except ValueError as error:
            raise InputError(f"{source}: {error}") from None
        return settings

    def _receive(self, action: np.ndarray) -> None:
        self._action = action

    def _start_from(self, state: ArrayLike) -> np.ndarray:
        """Until the first command, a velocity is zero and a target is where the robot stands."""
        self._size = self.task.state_size
        self._set_state(state)
        self._action = np.where(self.task.is_target, self.state[self.task.moved_columns], 0.0)
        observation = self.observe()
        return self.sensed if observation is None else observation

    def _set_state(self, state: ArrayLike) -> None:
        self.state = np.array(state, float)
        if self.state.shape != (self._size,):
            raise InputError(
                f"{type(self).__name__} returned a state of shape {self.state.shape}; task "
                f"{self.task.name} needs the {self._size} values {', '.join(self.task.state_names)}"
            )

    def _first_success(self, random: np.random.Generator) -> Shown:
        for _ in range(EXPERT_ATTEMPTS):
            if shown := self._run_expert(int(random.integers(2**24, 2**31))):
                return shown
        raise InputError(
            f"task {self.task.name}: the expert failed {EXPERT_ATTEMPTS} times in a row; "
            "check the `goal` and the way to it, or raise `time_limit`"
        )

    def _run_expert(self, seed: int) -> Shown | None:
        """One episode, until the expert is done; None if that is no success."""
        self.reset(seed)
        states, scans, actions = [self.sensed], [self.scan()], []
        for _ in range(round((self.task.time_limit or self.expert_seconds) * self.task.rate)):
            actions.append(np.clip(np.array(self.expert(), float), *self.task.action_limits))
            self.step(actions[-1])
            states.append(self.sensed)
            scans.append(self.scan())
            if self.has_ended or self.expert_is_done:
                break
        if self.failure or not (actions and self.on_goal):
            return None
        return Shown(np.array(states), np.array([*actions, actions[-1]]), scans)


def join_shown(shown: Sequence[Shown], rate: float) -> Demonstrations:
    scans = [
        Scans.of((step, points) for step, points in enumerate(episode.scans) if points is not None)
        for episode in shown
    ]
    pairs = [(episode.states, episode.actions) for episode in shown]
    return Demonstrations.from_episodes(pairs, rate, scans=scans if any(scans) else ())


def read_settings(task: Task, kind: type[S], source: object = None) -> S:
    """The keys of the task's `simulator`, checked against `kind`."""
    keys = {key: value for key, value in (task.simulator or {}).items() if key != "kind"}
    section = msgspec.defstruct("Section", [("simulator", kind)])  # so that errors name the path
    checked = convert({"simulator": keys}, section, source or f"task {task.name}")
    return msgspec.structs.astuple(checked)[0]


def require_layout(task: Task, entities: list[str], *actions: str) -> None:
    """For `Simulator.check`: raise unless the entities are of these kinds, the action of one."""
    kinds = [entity.kind for entity in task.entities.values()]
    if kinds != entities or len(task.parts) > 1 or task.robot_part.kind.name not in actions:
        raise ValueError(
            f"this `simulator` needs entities {entities} and a {' or '.join(actions)} action"
        )


def make_simulator(task: Task) -> Simulator:
    """The simulator that the task names. This imports the module that it is in."""
    if task.simulator is None:
        raise InputError(
            f"task {task.name} has no `simulator`; run its policy on the robot, "
            "or add one to the task file and train again"
        )
    source = f"task {task.name}"
    kind: type[Simulator] = import_simulator(task.simulator.get("kind"), source)
    kind.checked_settings(task, source)
    return kind(task)


def scene_of(task: Task) -> Scene:
    """The scene of the task's simulator, or plain markers if it has none on this computer."""
    try:
        return make_simulator(task).scene()
    except InputError:
        return Scene(task)


def disturbed(task: Task, **changes: float) -> Task:
    """The task with these of its simulator's `disturbances` changed."""
    if not (task.simulator and hasattr(make_simulator(task).settings, "disturbances")):
        raise InputError(
            f"task {task.name} has no simulator with `disturbances`; leave out {', '.join(changes)}"
        )
    changed = {"disturbances": task.simulator.get("disturbances", {}) | changes}
    return make_simulator(msgspec.structs.replace(task, simulator=task.simulator | changed)).task
