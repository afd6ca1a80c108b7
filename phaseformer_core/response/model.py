"""The robot's response to a command u, for each of its values:

    lag · y′(t) = gain · u(t − delay) + offset − y(t)

y is a velocity or a position, as the action is, in the units of the robot's state.
"""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from ..compiling import inline, kernel
from ..settings import Number, Settings
from ..structs import Struct, array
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


class ResponseModel(Struct):
    """A `Response` as kernels read it. The delay is `slots` times `slot` seconds."""

    action_size: int
    slots: int
    slot: float
    is_target: np.ndarray = array(MAX_ACTION, of=bool)
    lag: np.ndarray = array(MAX_ACTION)
    gain: np.ndarray = array(MAX_ACTION)
    offset: np.ndarray = array(MAX_ACTION)


class Motion(Struct):
    """The model's state, by value of the action."""

    output: np.ndarray = array(MAX_ACTION)  # y
    expected: np.ndarray = array(MAX_ACTION)  # the travel: y for a target, ∫y for a velocity
    pending: np.ndarray = array(MAX_ACTION)  # the distance that was commanded and is yet to come
    line: np.ndarray = array(SLOTS, MAX_ACTION)  # the delay: a ring of each slot's mean aim
    head: int  # the oldest slot, which the robot is hearing
    filling: np.ndarray = array(MAX_ACTION)  # the integral of the aim over the newest slot
    filled: float  # s of the newest slot


def describe_response(model: ResponseModel, response: Response, task: Task) -> ResponseModel:
    """Fill in `model`, and return it."""
    size = model.action_size = task.action_size
    model.is_target[:size], model.lag[:size] = task.is_target, response.lag
    model.gain[:size], model.offset[:size] = response.gain, response.offset
    if response.delay:
        model.slots = min(max(round(2 * response.delay * task.rate), 1), SLOTS)
        model.slot = response.delay / model.slots
    return model


@inline
def aim_of(response: ResponseModel, index: int, command: float) -> float:
    """What the robot settles on under a command."""
    return response.gain[index] * command + response.offset[index]


@inline
def command_for(response: ResponseModel, index: int, aim: float) -> float:
    """The inverse of `aim_of`."""
    return (aim - response.offset[index]) / response.gain[index]


@kernel
def settle(response: ResponseModel, motion: Motion, command: np.ndarray) -> None:
    """Begin with `command` in force since long ago."""
    motion.head, motion.filled = 0, 0.0
    for index in range(response.action_size):
        aim = aim_of(response, index, command[index])
        motion.output[index], motion.pending[index], motion.filling[index] = aim, 0.0, 0.0
        motion.expected[index] = aim if response.is_target[index] else 0.0
        for slot in range(response.slots):
            motion.line[slot, index] = aim


@inline
def _follow_within_slot(
    response: ResponseModel, motion: Motion, command: np.ndarray, seconds: float
) -> None:
    for index in range(response.action_size):
        aim, lag = aim_of(response, index, command[index]), response.lag[index]
        heard = motion.line[motion.head, index] if response.slots else aim
        gap, kept = motion.output[index] - heard, math.exp(-seconds / lag) if lag else 0.0
        motion.output[index] = heard + gap * kept
        motion.filling[index] += aim * seconds
        if response.is_target[index]:
            motion.expected[index] = motion.output[index]
        else:
            covered = heard * seconds + gap * lag * (1 - kept)
            motion.expected[index] += covered
            motion.pending[index] += aim * seconds - covered


@kernel
def follow(response: ResponseModel, motion: Motion, command: np.ndarray, seconds: float) -> None:
    """Advance the model while `command` is held."""
    seconds = min(seconds, LONGEST_STEP)
    while response.slots and motion.filled + seconds >= response.slot * (1 - 1e-9):
        rest = response.slot - motion.filled
        _follow_within_slot(response, motion, command, rest)
        for index in range(response.action_size):
            motion.line[motion.head, index] = motion.filling[index] / response.slot
            motion.filling[index] = 0.0
        motion.head, motion.filled = (motion.head + 1) % response.slots, 0.0
        seconds -= rest
    if seconds > 1e-12:
        _follow_within_slot(response, motion, command, seconds)
        motion.filled += seconds


@kernel
def replay(
    response: ResponseModel,
    motion: Motion,
    actions: np.ndarray,
    firsts: np.ndarray,
    period: float,
    out: np.ndarray,
) -> None:
    """Write `expected` and `pending` at each step of episodes, as (2, steps, action size).

    An episode begins where `firsts` is true: at rest, or on its first target.
    """
    for row in range(len(actions)):
        if firsts[row]:
            for index in range(response.action_size):
                out[0, row, index] = actions[row, index] * response.is_target[index]
            settle(response, motion, out[0, row])
        else:
            follow(response, motion, actions[row - 1], period)
        for index in range(response.action_size):
            out[0, row, index], out[1, row, index] = motion.expected[index], motion.pending[index]
