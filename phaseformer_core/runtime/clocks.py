"""How ρ advances: it never falls, and never passes 1."""

from typing import Any

import numpy as np

from ..compiling import kernel
from ..features import POSITION, TWIST
from .guards import distance_at
from .records import ESTIMATOR, PROGRESS

LEAD = 0.5  # s; the progress clock waits for a robot that is half of this behind
PATIENCE = 1.0  # s in which the command must be enough to cover the slack


@kernel
def raise_phase(episode: Any, phase: float) -> None:
    """The ratchet. NaN changes nothing, and a sum of steps that rounds just under 1 is 1."""
    if phase > episode.phase:
        episode.phase = 1.0 if phase > 1 - 1e-9 else phase


@kernel
def _is_behind(settings: Any, episode: Any, paths: np.ndarray) -> bool:
    """Whether the robot is away from every demonstration at ρ, and nearer to an earlier part."""
    here = distance_at(paths, episode.phase, episode)
    earlier = episode.phase - max(LEAD / settings.duration, 1 / len(paths))
    return here > settings.slack and distance_at(paths, earlier, episode) < here


@kernel
def _is_driven(settings: Any, episode: Any) -> bool:
    """Whether the policy still tries to move. If it does not, waiting would never end.

    That happens where a sluggish robot was shown turning back: its commands reverse before it does.
    """
    layout, square = settings.layout, 0.0
    for index in range(settings.action_size):
        speed = episode.action[index]
        if layout.action == POSITION:
            speed -= episode.latest[layout.entities[layout.robot].column + index]
            speed /= settings.period
        elif layout.action == TWIST and index:
            speed *= settings.radius
        square += speed**2
    return square * PATIENCE**2 > (settings.slack * episode.pace) ** 2


@kernel
def advance(settings: Any, episode: Any, paths: np.ndarray, seconds: float) -> None:
    """Move ρ on by `seconds` of demonstration.

    Under the estimator this is only the floor: the pace of the longest demonstration.
    """
    waits = settings.clock == PROGRESS and _is_behind(settings, episode, paths)
    if waits and _is_driven(settings, episode):
        return
    duration = settings.longest if settings.clock == ESTIMATOR else settings.duration
    raise_phase(episode, episode.phase + seconds / duration)
