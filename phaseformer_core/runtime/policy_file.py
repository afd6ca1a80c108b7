"""The policy file: one safetensors file that describes itself, and that loads without code."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import InputError
from ..files import locate, replacing
from ..localisation.scan_map import ScanMap
from ..recipe import Actions, Clock, Inputs
from ..response.model import Response
from ..settings import Fraction, NonNegative, Number, Positive, Settings, convert
from ..task import Task
from .inference.program import Program
from .migration import migrated

FORMAT = 4
COMPILED = "compiled"  # the engine that is part of the control step
MAX_FILE_BYTES = 1 << 30
MAX_WAYS = 1024

Count = Annotated[int, Meta(ge=0, le=10**9)]


class Timing(Settings, frozen=True):
    """In seconds of demonstration."""

    clock: Clock
    duration: Annotated[float, Meta(ge=1e-5, le=1e9)]  # of the mean episode
    longest: Annotated[float, Meta(ge=1e-5, le=1e9)]
    doubt: Fraction = 0.0  # the noise in ρ that the network was trained with
    leeway: Fraction = 0.0  # see `recipe.Phase`


class Envelope(Settings, frozen=True):
    """How far the demonstrations reach. Distances are between states divided by `units`."""

    low: tuple[Number, ...]  # of an action
    high: tuple[Number, ...]
    radius: NonNegative  # the distance that one radian of heading counts as
    slack: NonNegative  # a robot this near a demonstration is keeping up
    stall: NonNegative  # a robot that stays within this has stalled
    start: Positive
    stray: Positive
    jump: Positive  # between two observations, beyond what `speed` explains
    speed: NonNegative
    units: tuple[Annotated[float, Meta(ge=1e-12, le=1e12)], ...]  # of each of the robot's values

    @property
    def length(self) -> float:
        """The scale of the demonstrations that the distances above are shares of."""
        return 2 * self.radius


class Targets(Settings, frozen=True):
    """Of targets, by value of the action. An error is the settled response less the position.

    The entries of velocities are not read.
    """

    rate: tuple[Positive, ...]  # the fastest that a target may move, per second
    least_held: tuple[Number, ...]  # errors that last at rest, under a load or in a grip
    most_held: tuple[Number, ...]
    first: tuple[Number, ...]  # the one that episodes begin with


class Way(Settings, frozen=True):
    """One of the ways that an episode may take. Steps are those of its track, if it has one."""

    route: Annotated[str, Meta(min_length=1, max_length=64)]
    goal_from: Fraction = 0.0  # the phase from which the goal counts: a loop begins on its goal
    steps: Count = 0
    waits: tuple[tuple[Count, Count], ...] = ()  # the first step of each, and how many it lasts
    corrections: tuple[tuple[Count, Count], ...] = ()  # the first and the last step of each


class Symmetry(Settings, frozen=True):
    """Of an object that is handled alike after a part of a turn about its own z axis."""

    folds: Annotated[int, Meta(ge=2, le=64)]  # of those parts, in a whole turn
    usual: tuple[Number, ...]  # a state in the middle of the orientations that it was taken from


class Objects(Settings, frozen=True):
    near: Annotated[float, Meta(ge=1e-12, le=1e12)] = 1.0  # the scale of an offset's close-up
    symmetries: dict[str, Symmetry] = {}  # by entity


class Track(NamedTuple):
    """A path that a policy follows, for pictures. States are in the task's units."""

    route: str  # empty for the demonstrations that a policy with no tracks keeps
    states: np.ndarray  # (steps, the robot's size)
    waits: tuple[tuple[int, float], ...] = ()  # the first step of each, and its seconds
    corrections: tuple[tuple[int, int], ...] = ()  # the first and the last step of each


class Description(Settings, frozen=True):
    task: Task
    recipe: dict[str, Any]  # as trained; the control step reads only the fields below
    inputs: Inputs
    actions: Actions
    ways: Annotated[tuple[Way, ...], Meta(min_length=1, max_length=MAX_WAYS)]
    timing: Timing
    envelope: Envelope
    response: Response
    targets: Targets | None
    network: Program | None  # None unless the engine is COMPILED
    estimator: Program | None
    engine: str = COMPILED  # what runs the network; see `inference.engines`
    objects: Objects = Objects()
    named: tuple[str, ...] = ()  # the routes whose names were given; the rest are numbered
    notes: tuple[str, ...] = ()  # what training could not use, and why

    @property
    def routes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(way.route for way in self.ways))

    def route_number(self, route: str | None) -> int:
        """A route's place among `routes`, from 1, or 0 for none. InputError if it is unknown."""
        if route is None or route == "":
            return 0
        route = str(route)  # Unnamed routes are numbered, so 2 means "2".
        if route not in (routes := self.routes):
            known = ", ".join(routes[:50]) + ", ..." * (len(routes) > 50)
            raise InputError(f"there is no route {route!r:.130}; choose from {known}")
        return routes.index(route) + 1


@dataclass(frozen=True, eq=False)
class Policy:
    """Besides weights, `tensors` holds `input_mean`, `input_gain`, `action_mean` and `action_unit`.

    It has the robot's demonstrated `starts` (n, size), and the way of each in `start_routes`. With
    `inputs.track` it has `track_states` and `track_actions`, way after way, and otherwise some
    demonstrated `paths` (m, phases, size).
    """

    description: Description
    tensors: Mapping[str, np.ndarray]
    source: str = "the policy"

    @cached_property
    def scan_map(self) -> ScanMap | None:
        """What it keeps of its demonstrations' scans. ValueError if that is damaged."""
        return ScanMap.from_tensors(self.tensors)

    @property
    def tracks(self) -> list[Track]:
        if not self.description.inputs.track:
            return [Track("", path) for path in self.tensors["paths"]]
        task, ways = self.description.task, self.description.ways
        ends = np.cumsum([way.steps for way in ways])[:-1]
        paths = np.split(self.tensors["track_states"][:, task.robot_columns], ends)
        return [
            Track(
                way.route, path, tuple((at, n / task.rate) for at, n in way.waits), way.corrections
            )
            for way, path in zip(ways, paths, strict=True)
        ]

    def save(self, path: str | Path) -> None:
        """Write the file. One that is there is replaced only once the new one is whole."""
        text = msgspec.json.encode(self.description).decode()
        tensors = {name: np.ascontiguousarray(values) for name, values in self.tensors.items()}
        metadata = {"format": str(FORMAT), "description": text, "sha256": _digest(text, tensors)}
        with replacing(path) as partial:
            partial.write_bytes(save(tensors, metadata))

    @classmethod
    def load(cls, policy: str | Path) -> "Policy":
        """A shipped policy by name, or a policy file."""
        path = locate("policy", policy)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the {MAX_FILE_BYTES:,} bytes a policy may be")
        try:
            with safe_open(path, "np") as file:
                metadata = file.metadata() or {}
                _check_format(metadata, path)
                names = file.keys()
                if {file.get_slice(name).get_dtype() for name in names} - {"F32", "I8"}:
                    raise SafetensorError("a tensor is neither float32 nor int8")
                tensors = {name: file.get_tensor(name) for name in names}
            if metadata.get("sha256") != _digest(metadata["description"], tensors):
                raise SafetensorError("its checksum does not match")
            content = msgspec.json.decode(metadata["description"])
        except (SafetensorError, msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{path}: not a whole policy file ({error}); copy or train it again"
            ) from None
        content = migrated(content, int(metadata["format"]), path)
        return cls(convert(content, Description, path), tensors, str(path))


def _check_format(metadata: dict[str, str], path: Path) -> None:
    if not {"format", "description"} <= set(metadata):
        raise InputError(f"{path}: not a Phaseformer policy; make one with `phaseformer train`")
    if metadata["format"] not in map(str, range(1, FORMAT + 1)):
        raise InputError(
            f"{path}: has format {metadata['format'][:20]!r} and this version reads up to "
            f"{FORMAT}; upgrade phaseformer_ros"
        )


def _digest(text: str, tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, values in sorted(tensors.items()):
        digest.update(f"{name} {values.dtype} {list(values.shape)}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()
