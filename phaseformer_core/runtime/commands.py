"""From a planned action to a command that the robot may be given, and to the stop."""

import math
from typing import Any

from ..compiling import kernel
from ..features import POSITION, TWIST, VECTOR
from ..response.model import command_for, follow, settle
from .action_chunks import step_to_play
from .state import FAULT, GOAL, POSE_JUMP, STALLED


@kernel
def _clip(settings: Any, index: int, value: float) -> float:
    return min(max(value, settings.low[index]), settings.high[index])


@kernel
def begin(settings: Any, episode: Any) -> None:
    """Take the action in force to be the one that keeps the robot as it was first seen."""
    for index in range(settings.action_size):
        if settings.layout.action == POSITION:
            aim = episode.measured[index] + settings.first_lead[index]
            target = command_for(settings.response, index, aim)
            episode.action[index] = _clip(settings, index, target)
    settle(settings.response, episode.motion, episode.action)


@kernel
def _hold_joint(settings: Any, episode: Any, index: int) -> float:
    """Where its targets have brought a joint so far, whatever is measured.

    A grip or a load is borne by the gap between target and position, which this keeps. A joint
    that has stalled is left with no wider a gap than was shown.
    """
    hold = episode.motion.expected[index]
    if episode.reason == STALLED:
        here, room = episode.measured[index], settings.least_owed[index]
        low, high = settings.held[0, index] - room, settings.held[1, index] + room
        hold = min(max(hold, here + low), here + high)
    return hold


@kernel
def _hold_point(settings: Any, episode: Any, index: int) -> float:
    """At the goal a servo is aimed behind itself, or it would coast and push the object off."""
    if episode.reason == POSE_JUMP:  # or one false reading would send the robot there
        return episode.before[index]
    brake = settings.brake if episode.reason == GOAL else 0.0
    return episode.measured[index] - brake * episode.velocity[index]


@kernel
def halt(settings: Any, episode: Any) -> None:
    """Make the action the stop: zero for a velocity, a hold for a position."""
    is_joints = settings.layout.entities[settings.layout.robot].kind == VECTOR
    if is_joints:  # What has been sent will still arrive, and a hold short of that is a retreat.
        response = settings.response
        in_flight = settings.period + response.slots * response.slot
        follow(response, episode.motion, episode.action, in_flight)
    for index in range(settings.action_size):
        episode.action[index] = 0.0
        if settings.layout.action == POSITION:
            if is_joints:
                hold = _hold_joint(settings, episode, index)
            else:
                hold = _hold_point(settings, episode, index)
            target = command_for(settings.response, index, hold)
            episode.action[index] = _clip(settings, index, target)


@kernel
def _wanted(settings: Any, episode: Any, index: int) -> float:
    planned = episode.plan[step_to_play(settings, episode), index]
    if not settings.achieved:
        return planned
    motion = planned * settings.period / settings.duration
    offset = (motion - settings.servo[0, 1] * episode.velocity[index]) / settings.servo[0, 0]
    return episode.measured[index] + offset


@kernel
def _pace(settings: Any, change: Any, seconds: float) -> float:
    """The share of the planned speed that the robot can follow."""
    speed, turn_rate = 0.0, 0.0
    if settings.layout.action == TWIST:
        speed, turn_rate = abs(change[0]), abs(change[1])
    else:
        for index in range(settings.action_size):
            speed = math.hypot(speed, change[index] * settings.weights[index])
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
        most = settings.target_rate[index] * episode.waited if is_position else math.inf
        change[index] = min(max(_clip(settings, index, wanted) - base, -most), most)
    episode.pace = _pace(settings, change, episode.waited)
    for index in range(settings.action_size):
        base = episode.action[index] if is_position else 0.0
        episode.action[index] = _clip(settings, index, base + episode.pace * change[index])
        if settings.brake:
            offset = episode.action[index] - episode.measured[index]
            coasting = settings.servo[1, 1] * episode.velocity[index]
            episode.velocity[index] = settings.servo[1, 0] * offset + coasting
    episode.waited = 0.0
    return None
