"""From a planned action to a command that the robot may be given, and to the stop."""

import math
from typing import Any

from ..compiling import kernel
from ..features import POSITION, TWIST
from .playback import step_to_play
from .records import FAULT, GOAL, POSE_JUMP


@kernel
def _clip(settings: Any, index: int, value: float) -> float:
    return min(max(value, settings.low[index]), settings.high[index])


@kernel
def _position(settings: Any, episode: Any, index: int) -> float:
    return episode.latest[settings.layout.entities[settings.layout.robot].column + index]


@kernel
def halt(settings: Any, episode: Any) -> None:
    """Make the action the stop: zero for a velocity, a hold for a position.

    At the goal a servo is aimed behind itself, or it would coast and push the object off again.
    """
    brake = settings.brake if episode.reason == GOAL else 0.0
    for index in range(settings.action_size):
        episode.action[index] = 0.0
        if settings.layout.action == POSITION:
            hold = _position(settings, episode, index) - brake * episode.velocity[index]
            if episode.reason == POSE_JUMP:  # or one false reading would send the robot there
                hold = episode.before[index]
            episode.action[index] = _clip(settings, index, hold)


@kernel
def _wanted(settings: Any, episode: Any, index: int) -> float:
    planned = episode.plan[step_to_play(settings, episode), index]
    if not settings.achieved:
        return planned
    motion = planned * settings.period / settings.duration
    offset = (motion - settings.servo[0, 1] * episode.velocity[index]) / settings.servo[0, 0]
    return _position(settings, episode, index) + offset


@kernel
def _pace(settings: Any, change: Any, seconds: float) -> float:
    """The share of the planned speed that the robot can follow."""
    speed, turn_rate = abs(change[0]), 0.0
    if settings.layout.action == TWIST:
        turn_rate = abs(change[1])
    else:
        for index in range(1, settings.action_size):
            speed = math.hypot(speed, change[index])
    allowed = settings.max_speed * (seconds if settings.layout.action == POSITION else 1.0)
    pace = allowed / speed if speed > allowed else 1.0
    return min(pace, settings.max_turn_rate / turn_rate) if turn_rate > 0 else pace


@kernel
def command(settings: Any, episode: Any) -> None:
    """Set the action from the plan. Slowing scales all of it, so that the path stays the same."""
    is_position, change = settings.layout.action == POSITION, episode.scratch
    for index in range(settings.action_size):
        wanted = _wanted(settings, episode, index)
        if not math.isfinite(wanted):
            episode.reason = FAULT
            return halt(settings, episode)
        base = episode.action[index] if is_position else 0.0
        change[index] = _clip(settings, index, wanted) - base
    episode.pace = _pace(settings, change, episode.waited)
    for index in range(settings.action_size):
        base = episode.action[index] if is_position else 0.0
        episode.action[index] = _clip(settings, index, base + episode.pace * change[index])
        if settings.brake:
            offset = episode.action[index] - _position(settings, episode, index)
            coasting = settings.servo[1, 1] * episode.velocity[index]
            episode.velocity[index] = settings.servo[1, 0] * offset + coasting
    episode.waited = 0.0
    return None
