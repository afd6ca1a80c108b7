"""A task: what is observed, what is commanded, and what counts as done."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from .files import locate
from .settings import Fraction, NonNegative, Number, Positive, Settings, convert, read_yaml

MAX_STATE = 64
MAX_ACTION = 32
MAX_GOALS = 16

Pose = tuple[Number, Number, Number]


class Entity(Settings, frozen=True):
    """A planar `pose` (x, y, yaw), a `point` (x, y), or a `vector` with one value per joint."""

    kind: Literal["pose", "point", "vector"]
    topic: str = ""
    joints: tuple[str, ...] = ()
    centre: tuple[Number, Number] = (0.0, 0.0)  # of a pose, in its own frame
    axis: Number = 0.0  # a pose's line of symmetry, as an angle in its own frame

    def __post_init__(self) -> None:
        if (self.kind == "vector") != bool(self.joints):
            raise ValueError("a vector, and only a vector, lists its `joints`")
        if len(set(self.joints)) != len(self.joints):
            raise ValueError("`joints` names a joint twice")

    @property
    def size(self) -> int:
        return {"pose": 3, "point": 2, "vector": len(self.joints)}[self.kind]


class Servo(Settings, frozen=True):
    """The PD loop behind a position target: x'' = stiffness (target - x) - damping x'."""

    stiffness: Positive
    damping: Positive
    step: Annotated[float, Meta(ge=1e-4, le=1)]  # seconds per integration step


class Action(Settings, frozen=True):
    """A `twist` (v, ω) for a pose; a `position` or `velocity` for a point or vector."""

    kind: Literal["twist", "position", "velocity"]
    low: tuple[Number, ...]
    high: tuple[Number, ...]
    topic: str = ""
    servo: Servo | None = None

    def __post_init__(self) -> None:
        if len(self.low) != len(self.high):
            raise ValueError("`low` and `high` must be equally long")
        for low, high in zip(self.low, self.high, strict=True):
            if low > high:
                raise ValueError("`low` must not exceed `high`")
            if self.kind != "position" and not low <= 0 <= high:
                raise ValueError("`low` to `high` must include 0, or the robot could not stop")


class Goal(Settings, frozen=True):
    """Reached when `entity` is within `tolerance` of any of `states`.

    For a pose the error is √(centre distance² + (radius × angle)²); give only x and y where the
    heading is free.
    """

    entity: str
    states: Annotated[tuple[tuple[Number, ...], ...], Meta(min_length=1, max_length=MAX_GOALS)]
    tolerance: Positive
    radius: NonNegative = 1.0


class Mirror(Settings, frozen=True):
    """A demonstration reflected in the line at this `x`, goal and all, is as good as itself."""

    x: Number


class Disturbances(Settings, frozen=True):
    """What a real base adds between the policy and the floor."""

    delay: Annotated[float, Meta(ge=0, le=10)] = 0.0  # s, from command to wheels
    noise: NonNegative = 0.0  # σ of the reported pose, in m and in rad
    acceleration: Positive | None = None  # m/s²
    loss: Fraction = 0.0  # share of messages dropped, each way


class Route(Settings, frozen=True):
    """One way that the planner may take."""

    waypoints: tuple[tuple[Number, Number], ...]
    goal: tuple[Number, Number]


class Navigation(Settings, frozen=True, tag="navigation", tag_field="kind"):
    """A disc among boxes, each (x from, x to, y from, y to), in a walled room."""

    size: tuple[Positive, Positive]
    radius: Positive
    boxes: tuple[tuple[Number, Number, Number, Number], ...]
    start: Pose
    start_spread: tuple[NonNegative, NonNegative]  # σ of the position, σ of the heading
    routes: Annotated[tuple[Route, ...], Meta(min_length=1)]
    goal_spread: NonNegative  # σ of the planned end points
    goal_radius: Positive  # a run that ends this near a route's goal succeeds
    steps: Annotated[int, Meta(ge=2, le=1000)] = 50  # of a planned demonstration
    waypoint_spread: NonNegative = 0.3
    goal_heading: Number | None = None
    disturbances: Disturbances = Disturbances()


class PushT(Settings, frozen=True, tag="pusht", tag_field="kind"):
    """The Push-T table of gym-pusht."""


class Download(Settings, frozen=True):
    """Published demonstrations."""

    url: str
    sha256: str


class Task(Settings, frozen=True):
    """An observation is the states of `entities`, joined in the order they are listed."""

    name: str
    rate: Annotated[float, Meta(ge=0.1, le=10_000)]  # Hz
    entities: dict[str, Entity]
    robot: str
    action: Action
    frame: str | None = None  # the pose entity that inputs and actions are relative to
    goal: Goal | None = None
    mirror: Mirror | None = None
    origin: Pose = (0.0, 0.0, 0.0)  # where the robot is in the task when its origin is marked
    unit: Positive = 1.0  # metres per unit of length; topics are always in metres
    time_limit: Positive | None = None  # s; by default three times the longest demonstration
    simulator: Navigation | PushT | None = None
    download: Download | None = None

    def __post_init__(self) -> None:
        named = {"robot": self.robot, "frame": self.frame}
        for key, name in (named | {"goal.entity": self.goal and self.goal.entity}).items():
            if name is not None and name not in self.entities:
                raise ValueError(f"`{key}` is `{name}`; choose from {', '.join(self.entities)}")
        if self.state_size > MAX_STATE or self.action_size > MAX_ACTION:
            raise ValueError(f"at most {MAX_STATE} observed and {MAX_ACTION} commanded values fit")
        if self.frame is not None and self.entities[self.frame].kind != "pose":
            raise ValueError("`frame` must name a pose")
        if self.mirror and any(entity.kind == "vector" for entity in self.entities.values()):
            raise ValueError("`mirror` cannot reflect a vector; remove it")
        self._check_action()
        self._check_goal()
        self._check_simulator()

    def _check_action(self) -> None:
        robot = self.entities[self.robot]
        if (robot.kind == "pose") != (self.action.kind == "twist"):
            raise ValueError(
                "`action.kind` is twist for a pose, and otherwise position or velocity"
            )
        size = 2 if robot.kind == "pose" else robot.size
        if self.action_size != size:
            raise ValueError(f"`action.low` and `action.high` need {size} values each")

    def _check_goal(self) -> None:
        if self.goal:
            entity = self.entities[self.goal.entity]
            sizes = {len(state) for state in self.goal.states}
            if sizes != {entity.size} and (entity.kind, sizes) != ("pose", {2}):
                raise ValueError(f"each of `goal.states` needs {entity.size} values")

    def _check_simulator(self) -> None:
        if self.simulator:
            kinds, action = (["pose"], "twist")
            if isinstance(self.simulator, PushT):
                kinds, action = (["point", "pose"], "position")
            if [e.kind for e in self.entities.values()] != kinds or self.action.kind != action:
                raise ValueError(f"this `simulator` needs entities {kinds} and a {action} action")

    @property
    def state_size(self) -> int:
        return sum(entity.size for entity in self.entities.values())

    @property
    def action_size(self) -> int:
        return len(self.action.low)

    @property
    def has_objects(self) -> bool:
        """Whether anything but the robot is observed."""
        return len(self.entities) > 1

    def columns(self, name: str) -> slice:
        """Where an entity's state lies in an observation."""
        sizes = [entity.size for entity in self.entities.values()]
        index = list(self.entities).index(name)
        return slice(sum(sizes[:index]), sum(sizes[: index + 1]))

    @property
    def angle_columns(self) -> list[int]:
        """The columns of an observation that wrap at 2π."""
        return [self.columns(n).stop - 1 for n, e in self.entities.items() if e.kind == "pose"]


def load_task(task: str | Path | Task) -> Task:
    """A shipped task by name, or a task file. Its name defaults to the file's."""
    if isinstance(task, Task):
        return task
    path = locate("task", task)
    return convert({"name": path.stem} | read_yaml(path), Task, path)
