"""From a planned action to a command that the robot may be given, and to the stop."""

import math

import numpy as np

from .. import actions
from ..compiling import inline, kernel
from ..layout import NONE, align_targets
from ..response.model import command_for, follow, settle
from .action_chunks import step_to_play
from .reasons import FAULT, GOAL, POSE_JUMP, STALLED
from .state import EpisodeState, StepSettings


@inline
def _clip(settings: StepSettings, index: int, value: float) -> float:
    return min(max(value, settings.low[index]), settings.high[index])


@inline
def begin(settings: StepSettings, episode: EpisodeState) -> None:
    """Take the action in force to be the one that keeps the robot as it was first seen."""
    response = settings.response
    for index in range(response.action_size):
        if response.is_target[index]:
            lead = episode.lead[index] if episode.is_resuming else settings.first_lead[index]
            aim = episode.travel[index] + lead
            episode.action[index] = _clip(settings, index, command_for(response, index, aim))
    settle(response, episode.motion, episode.action)


@inline
def _sent_position(settings: StepSettings, episode: EpisodeState, index: int) -> float:
    """Where its targets bring a value. After a stall, no farther from it than was shown at rest."""
    sent = episode.motion.expected[index]
    if episode.reason == STALLED:
        here, room = episode.travel[index], settings.least_owed[index]
        low, high = settings.held[0, index] - room, settings.held[1, index] + room
        sent = min(max(sent, here + low), here + high)
    return sent


@inline
def _measured_position(settings: StepSettings, episode: EpisodeState, index: int) -> float:
    """Where a value is. At the goal a servo is put behind that, or it would coast on and push."""
    if episode.reason == POSE_JUMP:  # or one false reading would send the robot there
        return episode.last_travel[index]
    brake = settings.brake[index] if episode.reason == GOAL else 0.0
    return episode.travel[index] - brake * episode.servo_velocity[index]


@kernel
def halt(settings: StepSettings, episode: EpisodeState) -> None:
    """Make the action the stop: zero for a velocity, a hold for a target. A grip stays as it is."""
    layout, response = settings.features.layout, settings.response
    # What has been sent will still arrive, and a hold short of that is a retreat.
    in_flight = settings.period + response.slots * response.slot
    follow(response, episode.motion, episode.action, in_flight)
    for number in range(layout.part_count):
        part = layout.parts[number]
        for index in range(part.column, part.column if part.grips else part.end):
            sent = _sent_position(settings, episode, index)
            measured = _measured_position(settings, episode, index)
            aim = actions.stop(part.kind, sent, measured, part.bears_load)
            command = command_for(response, index, aim) if layout.is_target[index] else aim
            episode.action[index] = _clip(settings, index, command)
    align_targets(layout, episode.action, episode.action)


@inline
def _wanted(settings: StepSettings, episode: EpisodeState, index: int) -> float:
    """The planned command. A plan of achieved motion is passed through the servo's inverse."""
    planned = episode.plan[step_to_play(settings, episode), index]
    if not settings.achieved:
        return planned
    motion, servo = planned * settings.period / settings.duration, settings.servo[index]
    offset = (motion - servo[0, 1] * episode.servo_velocity[index]) / servo[0, 0]
    return episode.travel[index] + offset


@inline
def _pace(settings: StepSettings, change: np.ndarray, seconds: float) -> float:
    """The share of the planned speed that every part can follow within the robot's limits."""
    layout, pace = settings.features.layout, 1.0
    for number in range(layout.part_count):
        part, speed, turn = layout.parts[number], 0.0, 0.0  # squared
        for index in range(part.column, part.end):
            if layout.is_turn[layout.moved[index]]:
                # A quaternion moves by half of the angle.
                turn += change[index] ** 2 * (1 if part.quaternion == NONE else 4)
            else:
                speed += (change[index] * settings.action_weights[index]) ** 2
        span = seconds if layout.is_target[part.column] else 1.0
        if speed > (settings.max_speed[number] * span) ** 2:
            pace = min(pace, settings.max_speed[number] * span / math.sqrt(speed))
        if turn > (settings.max_turn_rate * span) ** 2:
            pace = min(pace, settings.max_turn_rate * span / math.sqrt(turn))
    return pace


@inline
def command(settings: StepSettings, episode: EpisodeState) -> None:
    """Set the action from the plan. Slowing scales all of it, so that the path stays the same."""
    layout, change = settings.features.layout, episode.scratch
    for index in range(layout.action_size):
        wanted = _wanted(settings, episode, index)
        if not math.isfinite(wanted):
            episode.reason = FAULT
            return halt(settings, episode)
        change[index] = _clip(settings, index, wanted)
    align_targets(layout, change, episode.action)
    for index in range(layout.action_size):
        if layout.is_target[index]:
            most = settings.target_rate[index] * episode.waited
            change[index] = min(max(change[index] - episode.action[index], -most), most)
    episode.pace = _pace(settings, change, episode.waited) * episode.speed_scale
    for index in range(layout.action_size):
        base = episode.action[index] if layout.is_target[index] else 0.0
        episode.action[index] = _clip(settings, index, base + episode.pace * change[index])
        if settings.brake[index]:
            offset, servo = episode.action[index] - episode.travel[index], settings.servo[index]
            coasting = servo[1, 1] * episode.servo_velocity[index]
            episode.servo_velocity[index] = servo[1, 0] * offset + coasting
    align_targets(layout, episode.action, episode.action)
    episode.waited = 0.0
    return None
