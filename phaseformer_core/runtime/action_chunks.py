"""Past observations and planned actions, both kept at the task's rate."""

from typing import Any

import numpy as np

from ..compiling import kernel
from ..features import NONE, POSE, action_angle, shift, turn
from ..geometry import wrap
from .distances import distance

EARLY = 0.25  # of a period: an observation this much ahead of its time still counts
SKIP = 2  # steps of the plan for each step of stalling
OBJECT_WEIGHT = 5.0  # an object that is being nudged moves much less than the robot


@kernel
def count_ticks(settings: Any, episode: Any, dt: float) -> int:
    """How many of the task's steps this observation completes."""
    if episode.seen == 1 or not settings.remembers:
        return 1
    episode.due += dt / settings.period
    ticks = int(episode.due + EARLY)
    episode.due -= ticks
    return ticks


@kernel
def remember(settings: Any, episode: Any, ticks: int) -> None:
    """Put the latest observation at the front of the window, filling in any missed steps."""
    layout, window = settings.layout, episode.window
    for index in range(layout.count):
        entity = layout.entities[index]
        for at in range(entity.column, entity.column + entity.size):
            now = episode.latest[at]
            change = 0.0 if episode.seen == 1 else now - window[0, at]
            if entity.kind == POSE and at == entity.column + 2:
                change = wrap(change)
            for age in range(layout.history, -1, -1):
                missed = age < ticks or episode.seen == 1
                window[age, at] = now - change * age / ticks if missed else window[age - ticks, at]


@kernel
def age_plan(settings: Any, episode: Any, ticks: int) -> bool:
    """Drop the actions whose time has passed, and say whether to plan again."""
    for step in range(settings.chunk):
        kept = step + ticks < settings.chunk
        episode.weights[step] = episode.weights[step + ticks] if kept else 0.0
        for index in range(settings.action_size):
            episode.plan[step, index] = episode.plan[step + ticks, index] if kept else 0.0
    episode.age += ticks
    return episode.seen == 1 or episode.age >= settings.execute


@kernel
def add_plan(settings: Any, episode: Any, output: np.ndarray) -> None:
    """Average the network's chunk into the plan; each older one weighs `blend` times less."""
    layout, size, action = settings.layout, settings.action_size, episode.scratch
    angle = action_angle(layout, episode.latest)
    for step in range(settings.chunk):
        for index in range(size):
            scaled = output[step * size + index] * settings.action_unit[index]
            action[index] = scaled + settings.action_mean[index]
        turn(action, angle)
        if not settings.achieved:
            shift(layout, episode.latest, action, 1.0)
        episode.weights[step] = settings.blend * episode.weights[step] + 1
        for index in range(size):
            planned = episode.plan[step, index]
            episode.plan[step, index] += (action[index] - planned) / episode.weights[step]
    episode.age = 0


@kernel
def watch_for_stall(settings: Any, episode: Any, seconds: float) -> None:
    """Count the time since the robot last got anywhere, or the error to the goal last changed."""
    size = settings.layout.entities[settings.layout.robot].size + 1
    moved = distance(episode.anchor[:size], episode.point)
    if settings.layout.goal != NONE:
        moved += OBJECT_WEIGHT * abs(episode.goal_error - episode.anchor_error)
    episode.stalled += seconds
    if moved > settings.stall or episode.seen == 1:
        episode.stalled, episode.anchor_error = 0.0, episode.goal_error
        for index in range(size):
            episode.anchor[index] = episode.point[index]


@kernel
def step_to_play(settings: Any, episode: Any) -> int:
    """The first of the plan, unless the robot has stalled.

    A deterministic policy that plans to wait and then move will plan the same again, for ever.
    Playing ever later steps of its own plan gets it out, with no noise.
    """
    late = (episode.stalled - settings.patience) / settings.period + EARLY
    return min(SKIP * int(late), settings.chunk - 1 - episode.age) if late > 0 else 0
