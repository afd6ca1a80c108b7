"""A task: what is observed, what is commanded, and what counts as done."""

import math
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from .actions import ACTIONS, ActionKind, action_kind
from .files import locate
from .settings import NonNegative, Number, Positive, Settings, convert, read_yaml
from .spaces import SPACES, Space
from .units import Angle, Length, Time

MAX_STATE = 128
MAX_ACTION = 64
MAX_GOALS = 16

Pose = tuple[Number, Number, Number]


class Entity(Settings, frozen=True):
    """Something that is observed. Its `kind` names one of `SPACES`."""

    kind: str
    topic: str = ""
    joints: tuple[str, ...] = ()
    centre: tuple[Number, Number] = (0.0, 0.0)  # of a pose, in its own frame
    axis: Number = 0.0  # a pose's line of symmetry, as an angle in its own frame
    tf_frame: str = ""  # in place of `topic`: the TF frame whose pose it is

    def __post_init__(self) -> None:
        if self.kind not in SPACES:
            raise ValueError(f"`kind` is `{self.kind}`; choose from {', '.join(SPACES)}")
        if bool(self.space.axes) == bool(self.joints):
            raise ValueError("a vector, and only a vector, lists its `joints`")
        if len(set(self.joints)) != len(self.joints):
            raise ValueError("`joints` names a joint twice")
        if self.tf_frame and (self.topic or not self.space.is_spatial):
            raise ValueError("`tf_frame` is for a pose or a point, in place of its `topic`")

    @property
    def space(self) -> Space:
        return SPACES[self.kind]

    @property
    def axes(self) -> tuple[str, ...]:
        """The names of the values of its state."""
        return self.joints or self.space.axes

    @property
    def size(self) -> int:
        return len(self.axes)

    @property
    def coordinates(self) -> int:
        """How many of its first values are a position: 3 for a vector that begins x, y, z."""
        endings = "".join(joint[-1:] for joint in self.joints[:3]).lower()
        return self.space.lengths or 3 * (endings == "xyz")


class Servo(Settings, frozen=True):
    """The PD loop behind a position target: x'' = stiffness (target - x) - damping x'."""

    stiffness: Positive
    damping: Positive
    step: Annotated[float, Meta(ge=1e-4, le=1)]  # seconds per integration step


class Action(Settings, frozen=True):
    """How one entity is commanded. Its `kind` names one of `ACTIONS`."""

    kind: str
    low: tuple[Number, ...]
    high: tuple[Number, ...]
    topic: str = ""
    servo: Servo | None = None

    def __post_init__(self) -> None:
        kinds = {kind.name: kind for kind in ACTIONS}
        if self.kind not in kinds:
            raise ValueError(f"`kind` is `{self.kind}`; choose from {', '.join(kinds)}")
        if len(self.low) != len(self.high):
            raise ValueError("`low` and `high` must be equally long")
        for low, high in zip(self.low, self.high, strict=True):
            if low > high:
                raise ValueError("`low` must not exceed `high`")
            if not kinds[self.kind].is_target and not low <= 0 <= high:
                raise ValueError("`low` to `high` must include 0, or the robot could not stop")


class Goal(Settings, frozen=True):
    """Reached when `entity` is within `tolerance` of any of `states`, or of the entity `target`.

    For a pose the error is √(centre distance² + (radius × angle)²); give only the position where
    the orientation is free.
    """

    entity: str
    tolerance: Positive
    states: Annotated[tuple[tuple[Number, ...], ...], Meta(max_length=MAX_GOALS)] = ()
    target: str | None = None
    radius: NonNegative = 1.0

    def __post_init__(self) -> None:
        if bool(self.states) == (self.target is not None):
            raise ValueError("give `states`, or the `target` entity that is observed, but not both")


class Mirror(Settings, frozen=True):
    """A demonstration reflected in the line at this `x`, goal and all, is as good as itself."""

    x: Number


class Download(Settings, frozen=True):
    """Published demonstrations."""

    url: str
    sha256: str


class DataUnits(Settings, frozen=True):
    """The units of a table's columns, where neither its format nor its header gives them."""

    length: Length = ""
    angle: Angle = ""
    time: Time = ""


class Part(NamedTuple):
    """One part of a task's action, with the entity that it moves."""

    name: str  # the entity's
    entity: Entity
    action: Action
    kind: ActionKind
    columns: slice  # in an action
    state_columns: slice  # in an observation
    role: str  # its name in `--topic` and in messages: `action`, or `action.NAME` among several
    topic: str  # the task's, or else `command`, or `NAME_command` among several

    @property
    def size(self) -> int:
        return self.columns.stop - self.columns.start

    @property
    def limits(self) -> np.ndarray:
        """Its lowest and its highest values, (2, size)."""
        implied = np.outer([-1.0, 1.0], self.kind.implied_limits)
        return np.hstack([[self.action.low, self.action.high], implied])


class Task(Settings, frozen=True, dict=True):
    """An observation is the states of `entities`, and an action the values of `parts`.

    Each is joined in the order of the task file. Read `parts`, which holds for both `action` and
    `actions`.
    """

    name: str
    rate: Annotated[float, Meta(ge=0.1, le=10_000)]  # Hz
    entities: dict[str, Entity]
    robot: str
    action: Action | None = None  # of `robot`, where that is all that is moved
    actions: dict[str, Action] = {}  # by the entity moved
    frame: str | None = None  # the pose entity that inputs and actions are relative to
    fixed_frame: str = ""  # the TF frame that states are given in; by default the robot's topic's
    goal: Goal | None = None
    mirror: Mirror | None = None
    origin: Pose = (0.0, 0.0, 0.0)  # where the robot is in the task when its origin is marked
    unit: Positive = 1.0  # metres per unit of length; topics are always in metres
    time_limit: Positive | None = None  # s; by default three times the longest demonstration
    tolerance: Positive | None = None  # how far from its route the robot may be
    simulator: dict[str, Any] | None = None  # its `kind`, and keys that only that kind knows
    download: Download | None = None
    data_units: DataUnits = DataUnits()

    def __post_init__(self) -> None:
        if bool(self.action) == bool(self.actions):
            raise ValueError("give `action`, or `actions` for one with several parts, but not both")
        named = {"robot": self.robot, "frame": self.frame}
        named |= {f"actions.{name}": name for name in self.actions}
        if self.goal:
            named |= {"goal.entity": self.goal.entity, "goal.target": self.goal.target}
        for key, name in named.items():
            if name is not None and name not in self.entities:
                raise ValueError(f"`{key}` is `{name}`; choose from {', '.join(self.entities)}")
        if self.actions and self.robot not in self.actions:
            raise ValueError(f"`actions` must move the `robot`; add `{self.robot}` to it")
        if self.state_size > MAX_STATE or self.action_size > MAX_ACTION:
            raise ValueError(f"at most {MAX_STATE} observed and {MAX_ACTION} commanded values fit")
        if self.frame is not None and not self.entities[self.frame].space.is_oriented:
            raise ValueError("`frame` must name a pose")
        for entity in self.entities.values():
            if entity.tf_frame and not self.fixed_frame:
                raise ValueError("`tf_frame` needs a `fixed_frame` to be seen from, such as `map`")
            if entity.tf_frame.startswith("/") or self.fixed_frame.startswith("/"):
                raise ValueError("name `tf_frame` and `fixed_frame` without a leading slash")
            if self.mirror and entity.space.lengths != 2:
                raise ValueError(f"`mirror` cannot reflect a {entity.kind}; remove it")
            if self.frame and entity.space.lengths > 2:
                raise ValueError(f"`frame` is planar, and a {entity.kind} needs none; remove it")
        for part in self.parts:
            _check_part(part, f"actions.{part.name}" if self.actions else "action")
        self._check_goal()

    def _check_goal(self) -> None:
        if not self.goal:
            return
        entity, sizes = self.entities[self.goal.entity], {len(s) for s in self.goal.states}
        place = entity.space.lengths or entity.size
        if self.goal.target is None and sizes not in ({entity.size}, {place}):
            raise ValueError(f"each of `goal.states` needs {entity.size} values")
        if self.goal.target is not None:
            target = self.entities[self.goal.target]
            if target is entity or (target.space.lengths or target.size) != place:
                raise ValueError(f"`goal.target` must be another entity with {place} coordinates")

    def goals_in(self, observation: np.ndarray) -> np.ndarray:
        """The states that count as the goal, (..., count, size). They may be positions alone."""
        if not self.goal or self.goal.target is None:
            return np.array(self.goal.states if self.goal else np.empty((0, 0)), float)
        size = min(self.entities[name].size for name in (self.goal.entity, self.goal.target))
        return observation[..., None, self.columns(self.goal.target)][..., :size]

    def goal_error(self, observation: np.ndarray) -> float:
        """The distance to the nearest goal; infinite if there is none."""
        if not (goal := self.goal):
            return math.inf
        entity, state = self.entities[goal.entity], observation[self.columns(goal.entity)]
        return min(
            entity.space.goal_error(state, each, entity.centre, goal.radius)
            for each in self.goals_in(observation)
        )

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        given = {self.robot: self.action} if self.action else self.actions
        parts, first = [], 0
        for name, action in given.items():
            entity = self.entities[name]
            kind = action_kind(action.kind, entity.space)
            size = len(action.low) + len(kind.implied_limits)
            columns, first = slice(first, first + size), first + size
            role, topic = (f"action.{name}", f"{name}_command")
            role, topic = (role, topic) if len(given) > 1 else ("action", "command")
            described = name, entity, action, kind
            parts.append(Part(*described, columns, self.columns(name), role, action.topic or topic))
        return tuple(parts)

    @property
    def robot_part(self) -> Part:
        """The part that moves `robot`."""
        return next(part for part in self.parts if part.name == self.robot)

    @property
    def distance_unit(self) -> tuple[float, str]:
        """The factor and suffix with which to show a robot's distance: metres, or joint units."""
        return (self.unit, " m") if self.robot_part.entity.space.is_spatial else (1.0, "")

    @property
    def is_wheeled(self) -> bool:
        """Whether the robot is a base that is driven along its own axes."""
        return self.robot_part.kind.in_body_frame

    @property
    def takes_scans(self) -> bool:
        """Whether a laser is of use: to a wheeled base whose task is in metres."""
        return self.is_wheeled and self.unit == 1

    @property
    def passive(self) -> list[str]:
        """The entities that no part of the action moves."""
        return [name for name in self.entities if name not in (part.name for part in self.parts)]

    @property
    def has_objects(self) -> bool:
        """Whether there is something to handle. To an arm, that is any passive entity.

        Joints that a base only observes, such as a lift's, are no object unless they are its goal.
        """
        goal, entities = self.goal and self.goal.entity, self.entities
        return any(
            entities[n].coordinates or n == goal or not self.is_wheeled for n in self.passive
        )

    @property
    def state_size(self) -> int:
        return sum(entity.size for entity in self.entities.values())

    @property
    def state_names(self) -> list[str]:
        return [f"{name}.{axis}" for name, entity in self.entities.items() for axis in entity.axes]

    def state_topic(self, name: str) -> str:
        """The topic of an entity: the one that the task gives, or else the entity's name."""
        return self.entities[name].topic or name

    def columns(self, name: str) -> slice:
        """Where an entity's state lies in an observation."""
        sizes = [entity.size for entity in self.entities.values()]
        index = list(self.entities).index(name)
        return slice(sum(sizes[:index]), sum(sizes[: index + 1]))

    def place_columns(self, name: str) -> slice:
        """Those of an entity's `columns` that are its position; all, if it has no `coordinates`."""
        entity, first = self.entities[name], self.columns(name).start
        return slice(first, first + (entity.coordinates or entity.size))

    @property
    def angle_columns(self) -> list[int]:
        """The columns of an observation that wrap at 2π."""
        entities = self.entities.items()
        return [self.columns(n).start + index for n, e in entities for index in e.space.angles]

    @property
    def quaternion_columns(self) -> list[int]:
        """The first of the four columns of each quaternion in an observation."""
        firsts = ((self.columns(n).start, e.space.quaternion) for n, e in self.entities.items())
        return [first + index for first, index in firsts if index is not None]

    @property
    def turn_columns(self) -> list[int]:
        """The columns of an observation that hold an orientation."""
        return self.angle_columns + [c + i for c in self.quaternion_columns for i in range(4)]

    @property
    def robot_columns(self) -> list[int]:
        """The columns of an observation that hold the whole robot: all that `parts` move."""
        return [p.state_columns.start + i for p in self.parts for i in range(p.entity.size)]

    @property
    def position_columns(self) -> list[int]:
        """`robot_columns`, without the angles that wrap."""
        return [column for column in self.robot_columns if column not in self.angle_columns]

    @property
    def moved_columns(self) -> list[int]:
        """For each value of an action, the column of an observation that it drives."""
        return [p.state_columns.start + i for p in self.parts for i in p.kind.moves(p.entity.size)]

    @property
    def moved_robot_values(self) -> list[int]:
        """`moved_columns`, as indices into `robot_columns`."""
        robot = self.robot_columns
        return [robot.index(column) for column in self.moved_columns]

    @property
    def action_size(self) -> int:
        return self.parts[-1].columns.stop

    @property
    def action_names(self) -> list[str]:
        return [
            f"{part.name}.{name}" if len(self.parts) > 1 else name
            for part in self.parts
            for name in part.kind.names(part.entity.axes)
        ]

    @property
    def action_limits(self) -> np.ndarray:
        """The lowest and the highest action, (2, action size)."""
        return np.hstack([part.limits for part in self.parts])

    @property
    def is_target(self) -> np.ndarray:
        """For each value of an action, whether it is a place to hold and not a velocity."""
        return np.array([part.kind.is_target for part in self.parts for _ in range(part.size)])

    @property
    def is_grip(self) -> np.ndarray:
        """For each value of an action, whether it is a gripper's."""
        return np.array([part.kind.grips for part in self.parts for _ in range(part.size)])

    @property
    def quaternion_values(self) -> list[slice]:
        """Where each quaternion lies in an action."""
        return [
            slice(part.columns.start + part.entity.space.quaternion, part.columns.stop)
            for part in self.parts
            if part.kind.is_target and part.entity.space.quaternion is not None
        ]


def _check_part(part: Part, key: str) -> None:
    if not part.kind.suits(part.entity.space):
        suited = " or ".join(kind.name for kind in ACTIONS if kind.suits(part.entity.space))
        raise ValueError(f"`{key}.kind` must be {suited} for a {part.entity.kind}")
    size = len(part.kind.moves(part.entity.size)) - len(part.kind.implied_limits)
    if len(part.action.low) != size:
        raise ValueError(f"`{key}.low` and `{key}.high` need {size} values each")


def load_task(task: str | Path | Task, with_simulator: bool = True) -> Task:
    """A shipped task by name, or a task file. Its name defaults to the file's.

    Checking the `simulator` imports it. Without `with_simulator`, the task has none.
    """
    if isinstance(task, Task):
        return task
    path = locate("task", task)
    content = {"name": path.stem} | read_yaml(path)
    return convert_task(content if with_simulator else content | {"simulator": None}, path)


def convert_task(content: dict[str, Any], source: object) -> Task:
    """Check the content of a task file, and fill in its simulator's defaults."""
    from .sims import import_simulator

    if isinstance(content.get("simulator"), str):
        content = content | {"simulator": {"kind": content["simulator"]}}
    task = convert(content, Task, source)
    if task.simulator is None:
        return task
    kind = task.simulator.get("kind")
    settings = import_simulator(kind, source).checked_settings(task, source)
    stored = msgspec.json.decode(msgspec.json.encode(settings))  # as a policy file gives it back
    return msgspec.structs.replace(task, simulator={"kind": kind} | stored)
