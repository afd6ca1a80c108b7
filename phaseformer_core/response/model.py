"""The robot's response to a command u, for each of its values:

    lag · y′(t) = gain · u(t − delay) + offset − y(t)

y is a velocity or a position, as the action is, in the units of the robot's state.
"""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from ..compiling import compiled, kernel
from ..geometry import between, compose, exp, log
from ..settings import Number, Settings
from ..task import MAX_ACTION, Task

SLOTS = 16  # the most parts into which the delay is cut
LONGEST_STEP = 10.0  # s; every response has settled by then

Seconds = Annotated[float, Meta(ge=0, le=10)]


class Response(Settings, frozen=True):
    """`delay` and `lag` are in seconds. The tuples have one value for each of the action's."""

    delay: Seconds
    lag: tuple[Seconds, ...]
    gain: tuple[Number, ...]
    offset: tuple[Number, ...]

    def __post_init__(self) -> None:
        if not len(self.lag) == len(self.gain) == len(self.offset):
            raise ValueError("`lag`, `gain` and `offset` must be equally long")
        if any(abs(gain) < 1e-9 for gain in self.gain) or 0 < self.delay < 1e-5:
            raise ValueError("a `gain` is zero, or the `delay` is too short to follow")

    @classmethod
    def ideal(cls, size: int) -> "Response":
        """Of a robot that does what it is told, at once."""
        return cls(0.0, (0.0,) * size, (1.0,) * size, (0.0,) * size)


#: A Response as kernels read it. The delay is `slots` times `slot` seconds.
RESPONSE = np.dtype(
    [
        *((name, "i8") for name in ("size", "slots", "is_position", "is_twist")),
        ("slot", "f8"),
        *((name, "f8", MAX_ACTION) for name in ("lag", "gain", "offset")),
    ]
)

#: The model's state. `expected` is where the robot should be: a position, or for a velocity the
#: distance covered. `pending` is the distance that it has been told to cover, and has not yet.
MOTION = np.dtype(
    [
        ("head", "i8"),
        ("filled", "f8"),
        *((name, "f8", MAX_ACTION) for name in ("output", "expected", "pending", "filling")),
        ("line", "f8", (SLOTS, MAX_ACTION)),
    ]
)


def response_record(response: Response, task: Task) -> Any:
    record, size = np.zeros(1, RESPONSE)[0], task.action_size
    record["size"], record["is_position"] = size, task.action.kind == "position"
    record["is_twist"] = task.action.kind == "twist"
    if response.delay:
        record["slots"] = np.clip(round(2 * response.delay * task.rate), 1, SLOTS)
        record["slot"] = response.delay / record["slots"]
    for name in "lag", "gain", "offset":
        record[name][:size] = getattr(response, name)
    return record


@kernel
def aim_of(response: Any, index: int, command: float) -> float:
    """What the robot settles on under a command."""
    return response.gain[index] * command + response.offset[index]


@kernel
def command_for(response: Any, index: int, aim: float) -> float:
    """The inverse of `aim_of`."""
    return (aim - response.offset[index]) / response.gain[index]


@kernel
def settle(response: Any, motion: Any, command: np.ndarray) -> None:
    """Begin with `command` in force since long ago."""
    motion.head, motion.filled = 0, 0.0
    for index in range(response.size):
        aim = aim_of(response, index, command[index])
        motion.output[index], motion.pending[index], motion.filling[index] = aim, 0.0, 0.0
        motion.expected[index] = aim if response.is_position else 0.0
        for slot in range(response.slots):
            motion.line[slot, index] = aim


@kernel
def _follow_within_slot(response: Any, motion: Any, command: np.ndarray, seconds: float) -> None:
    for index in range(response.size):
        aim, lag = aim_of(response, index, command[index]), response.lag[index]
        heard = motion.line[motion.head, index] if response.slots else aim
        gap, kept = motion.output[index] - heard, math.exp(-seconds / lag) if lag else 0.0
        motion.output[index] = heard + gap * kept
        motion.filling[index] += aim * seconds
        if response.is_position:
            motion.expected[index] = motion.output[index]
        else:
            covered = heard * seconds + gap * lag * (1 - kept)
            motion.expected[index] += covered
            motion.pending[index] += aim * seconds - covered


@kernel
def follow(response: Any, motion: Any, command: np.ndarray, seconds: float) -> None:
    """Advance the model while `command` is held."""
    seconds = min(seconds, LONGEST_STEP)
    while response.slots and motion.filled + seconds >= response.slot * (1 - 1e-9):
        rest = response.slot - motion.filled
        _follow_within_slot(response, motion, command, rest)
        for index in range(response.size):
            motion.line[motion.head, index] = motion.filling[index] / response.slot
            motion.filling[index] = 0.0
        motion.head, motion.filled = (motion.head + 1) % response.slots, 0.0
        seconds -= rest
    if seconds > 1e-12:
        _follow_within_slot(response, motion, command, seconds)
        motion.filled += seconds


@kernel
def move(response: Any, state: np.ndarray, distance: np.ndarray) -> None:
    """Move the robot's `state` by the integral of a velocity."""
    if not response.is_twist:
        for index in range(response.size):
            state[index] += distance[index]
    elif distance[0] or distance[1]:
        state[0], state[1], state[2] = compose(state, exp(distance[0], 0.0, distance[1]))


@kernel
def add_travel(response: Any, before: np.ndarray, after: np.ndarray, travel: np.ndarray) -> None:
    """Bring the measured counterpart of `expected` up to the robot's state `after`."""
    if response.is_twist:
        forward, _, turn = log(between(before, after))
        travel[0] += forward
        travel[1] += turn
    else:
        for index in range(response.size):
            travel[index] = after[index]


@compiled
def replay(
    response: Any, actions: np.ndarray, firsts: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """`expected` and `pending` at each step of episodes, which begin at rest where `firsts`."""
    expected, pending = np.empty_like(actions), np.empty_like(actions)
    motions, rest = np.zeros(1, MOTION), np.zeros(response.size)
    motion = motions[0]
    for row in range(len(actions)):
        if firsts[row]:
            settle(response, motion, actions[row] if response.is_position else rest)
        else:
            follow(response, motion, actions[row - 1], period)
        for index in range(response.size):
            expected[row, index] = motion.expected[index]
            pending[row, index] = motion.pending[index]
    return expected, pending
