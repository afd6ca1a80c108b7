"""A recipe: how a policy is built and trained. Every addition to plain regression is off here."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from .errors import InputError
from .files import locate, shipped
from .settings import Fraction, NonNegative, Positive, Settings, convert, read_yaml
from .task import Task

MAX_HISTORY = 8
MAX_CHUNK = 64
ROLES = ("with_objects", "robot_only")  # sections of a file that hold for some tasks only

Clock = Literal["linear", "progress", "estimator", "filter"]
Width = Annotated[int, Meta(ge=4, le=2048)]
Depth = Annotated[int, Meta(ge=1, le=16)]
Chunk = Annotated[int, Meta(ge=1, le=MAX_CHUNK)]


class Method(Settings, frozen=True):
    """Any but regression is a baseline, which takes only its size and dropout from `network`."""

    name: Literal["regression", "diffusion", "act", "mip", "streaming_flow"] = "regression"
    # The rest is diffusion's.
    sampler: Literal["ddpm", "ddim"] = "ddpm"
    passes: Annotated[int, Meta(ge=1, le=100)] = 100  # through the U-Net, for each plan
    predicts: Literal["noise", "actions"] = "noise"
    blocks: Annotated[int, Meta(ge=1, le=4)] = 2  # at each level of the U-Net


class Inputs(Settings, frozen=True):
    relative: bool = False  # use the task's `frame`, and take position targets from the robot
    ahead: bool = False  # see the robot where the velocities already sent will take it
    goal: bool = False  # see the offset to the goal of an object
    fine: Annotated[tuple[Positive, ...], Meta(max_length=4)] = ()  # close-ups, in tolerances
    offsets: bool = False  # see each object from the hands and from the other objects
    route: bool = False  # see which route to take: that of the nearest demonstrated start
    track: bool = False  # see the error from the route's track, and add to its mean command
    history: Annotated[int, Meta(ge=0, le=MAX_HISTORY)] = 0  # steps of past motion
    scaling: Literal["spread", "range"] = "spread"  # to unit variance, or to [-1, 1]
    symmetry: bool = False  # see a symmetric object from the face that is taken


class Actions(Settings, frozen=True):
    chunk: Chunk = 1  # actions predicted at once
    decay: Fraction = 1.0  # the loss weight of the k-th of them is decay^k
    execute: Chunk = 1  # steps between plans
    blend: Annotated[float, Meta(ge=0, le=1.2)] = 0.0  # weight of a plan against the next one
    patience: Positive | None = None  # s of stalling before it skips ahead in its plan
    achieved: bool = False  # predict motion per unit phase, and invert the servo
    unit: Positive | None = None  # of the network's output; by default from `scaling`
    scaling: Literal["spread", "range"] = "spread"  # to unit variance, or to [-1, 1]

    def __post_init__(self) -> None:
        if self.execute > self.chunk:
            raise ValueError("`execute` must not exceed `chunk`")


class Network(Settings, frozen=True):
    backbone: Literal["mlp", "residual", "phaseformer"] = "mlp"
    width: Width = 256
    depth: Depth = 3
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    precision: Literal["float32", "int8"] = "float32"  # of the saved weights

    def __post_init__(self) -> None:
        if self.backbone == "phaseformer" and self.width % 4:
            raise ValueError("`width` must be a multiple of 4, the number of heads")


class Estimator(Settings, frozen=True):
    width: Width = 64
    depth: Depth = 2
    start: bool = False  # also see where the objects began


class Phase(Settings, frozen=True):
    enabled: bool = True  # whether the network sees ρ; the clock runs either way
    clock: Clock = "linear"
    noise: Fraction = 0.0  # σ added to ρ in training
    leeway: Fraction = 0.0  # by which the filter lets ρ run ahead of what it sees
    estimator: Estimator = Estimator()

    def __post_init__(self) -> None:
        if self.clock == "filter" and not self.noise:
            raise ValueError("the filter learns to undo the `noise` in phase; set that above 0")

    @property
    def is_learnt(self) -> bool:
        return self.clock in ("estimator", "filter")


class Score(Settings, frozen=True):
    weight: NonNegative = 0.0  # λ; 0 turns the penalty off
    bandwidth: Positive | None = None  # h, in task units; by default from the data
    references: Annotated[int, Meta(ge=1, le=100_000)] = 1024  # most episodes in the KDE


class Augmentation(Settings, frozen=True):
    tube: Fraction = 0.0  # σ of the corrective tube, in lengths (see `Scales`)
    gain: Positive = 1.0  # of its corrections, as a multiple of the data's own
    mirror: bool = False  # use the task's `mirror`
    end_goals: bool = False  # an episode's goal is where its object ended
    hindsight: Fraction = 0.0  # share of samples whose goal is a later state
    horizon: tuple[Chunk, Annotated[int, Meta(ge=1, le=10_000)]] = (16, 76)  # how many steps later
    drop_pauses: bool = False
    # The rest is for tasks that observe more than the robot.
    transfer: Fraction = 0.0  # σ by which demonstrations are moved, in the spread of their scenes
    funnel: Fraction = 0.0  # by how much the tube widens, in each length before a contact
    false_motion: NonNegative = 0.0  # σ of a false velocity in the history, in the usual one
    shift: NonNegative = 0.0  # σ by which whole scenes move, in the demonstrations' own spread
    misses: Annotated[float, Meta(ge=0, le=0.5)] = 0.0  # share of samples after a missed grasp

    def __post_init__(self) -> None:
        if self.horizon[0] > self.horizon[1]:
            raise ValueError("`horizon` is [fewest, most] steps")

    @property
    def varies_scenes(self) -> bool:
        return bool(self.funnel or self.false_motion or self.shift or self.misses)


class Training(Settings, frozen=True):
    steps: Annotated[int, Meta(ge=1, le=10**8)] = 20_000
    span: Positive | None = None  # s; longer episodes get more steps, in proportion
    enough: Positive | None = None  # steps of demonstration; fewer get fewer, by the square root
    batch: Annotated[int, Meta(ge=1, le=65_536)] = 256
    loss: Literal["mse", "l1"] = "mse"
    optimiser: Literal["adamw", "muon"] = "adamw"
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 1e-3  # its peak, before a cosine decay
    weight_decay: Fraction = 0.0
    warmup: Fraction = 0.0  # share of the steps
    average: Annotated[float, Meta(ge=0, lt=1)] = 0.0  # decay of the weights' moving average
    validation: Annotated[float, Meta(ge=0, le=0.5)] = 0.0  # episodes held out to pick weights
    bfloat16: bool = False  # multiply in bfloat16 where the processor can


class Recipe(Settings, frozen=True):
    name: str
    inputs: Inputs = Inputs()
    actions: Actions = Actions()
    network: Network = Network()
    phase: Phase = Phase()
    score: Score = Score()
    augmentation: Augmentation = Augmentation()
    training: Training = Training()
    method: Method = Method()
    little_data: dict[str, dict[str, Any]] = {}  # changes to the above; see `learning.sizing`

    def __post_init__(self) -> None:
        name, network = self.method.name, self.network
        if name == "regression":
            return
        if self.score.weight or self.phase.is_learnt or network.precision != "float32":
            raise ValueError(f"{name} has no score penalty, estimator or int8; remove that setting")
        if network.width % 8:
            raise ValueError(f"{name} needs a `network.width` that is a multiple of 8")
        if name == "diffusion" and (self.actions.scaling != "range" or self.actions.unit):
            raise ValueError("diffusion clips to [-1, 1]; set `actions.scaling: range`, no `unit`")
        if name == "diffusion" and network.width << (network.depth - 1) > 2048:
            raise ValueError("the U-Net doubles at each level, past 2048; lower `network.depth`")


def load_recipe(recipe: str | Path, task: Task, changes: dict[str, Any] | None = None) -> Recipe:
    """A shipped recipe by name, or a recipe file, as it applies to `task`, with `changes`.

    A file may name another that it `extends`, and give settings `with_objects` that hold only
    for tasks with an object (`Task.has_objects`), or `robot_only` for those that observe nothing
    else. It `borrows` whole sections from other recipes,
    in place of those that it inherits: `borrows: {inputs: default}`.
    """
    path = locate("recipe", recipe)
    role = "with_objects" if task.has_objects else "" if task.passive else "robot_only"
    # All are checked, so that a mistake does not wait for another task to show.
    by_role = {each: convert(_resolve(path, each), Recipe, path) for each in ("", *ROLES)}
    return (
        convert(_changed(_resolve(path, role), changes), Recipe, path) if changes else by_role[role]
    )


def exact_steps(steps: int) -> dict[str, Any]:
    """The `changes` with which a recipe trains for just so many steps, whatever the data."""
    return {"training": {"steps": steps, "span": None}}


def _resolve(path: Path, role: str, depth: int = 0) -> dict[str, Any]:
    content = read_yaml(path)
    parent, special = content.pop("extends", None), {key: content.pop(key, {}) for key in ROLES}
    for key, sections in special.items():
        if not isinstance(sections, dict):
            raise InputError(f"{path}: `{key}` must hold sections of a recipe")
    borrowed = content.pop("borrows", {})
    if not isinstance(borrowed, dict):
        raise InputError(
            f"{path}: `borrows` must give a recipe for each section: `inputs: default`"
        )
    if depth > 8:
        raise InputError(f"{path}: `extends` or `borrows` goes round in a circle")

    @cache
    def other(name: str) -> dict[str, Any]:
        beside = shipped("recipe").get(name, path.parent / name)
        return _resolve(locate("recipe", beside), role, depth + 1)

    base = {} if parent is None else other(str(parent))
    base = base | {key: other(str(name)).get(key, {}) for key, name in borrowed.items()}
    return _changed(_changed(base | {"name": path.stem}, content), special.get(role, {}))


def _changed(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """What `changes` ask for is not then changed by what `base` says of little data."""
    if isinstance(base.get("training"), dict) and _meets({"steps": 0}, changes.get("training")):
        base = merge(base, {"training": {"enough": None}})
    if isinstance(little := base.get("little_data"), dict):
        base = base | {
            "little_data": {k: v for k, v in little.items() if not _meets(v, changes.get(k))}
        }
    return merge(base, changes)


def _meets(a: object, b: object) -> bool:
    return isinstance(a, dict) and isinstance(b, dict) and bool(a.keys() & b.keys())


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = base | changes
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = merge(base[key], value)
    return merged
