"""Turns planned joint trajectories into the targets that their controller went through."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from ...errors import InputError
from ...messages import Waypoint
from ...task import Part
from ..size_limits import MAX_VALUES, check_size
from .tables import INDEX, STAMP
from .track import Track

STREAMED = 0.25  # s; a command that is due within this is simply a target
SAMPLES = 5  # of a plan in each step
LATEST = 60.0  # s by which a plan may be stamped ahead; more is another clock
LONGEST = 3600.0  # s of one plan

Plans = Mapping[float, np.ndarray]  # each `plan_table`, by the INDEX of its message


class Heard(NamedTuple):
    """A topic's messages."""

    track: Track
    rows: np.ndarray  # their table


def plan_table(points: Sequence[Waypoint]) -> np.ndarray | None:
    """Rows of (seconds, values, velocities if all have them), or None for a streamed command."""
    if points[-1].seconds <= STREAMED:
        return None
    has_speeds = all(point.velocities for point in points)
    table = np.array([(p.seconds, *p.values, *p.velocities * has_speeds) for p in points])
    if not (np.diff(table[:, 0]) > 0).all() or not (np.abs(table) < 1e9).all():
        raise InputError(
            "a trajectory has NaN, or times that do not rise, so no controller took it"
        )
    if table[-1, 0] > LONGEST:
        raise InputError(f"a trajectory lasts over the limit of {LONGEST:,.0f} s")
    return table


def follow_plans(
    plans: Plans,
    told: Heard,
    seen: Heard,
    wrapping: list[int],
    part: Part,
    rate: float,
    source: object,
) -> Track:
    """The commands, with each plan sampled until it ends or the next command replaces it.

    The stamps of `seen` are the controller's clock. The `wrapping` joints go the short way round.
    """
    (commands, rows), states, stamps = told, seen.track, seen.rows[:, STAMP]
    if not (len(commands.times) and len(states.times)):
        return commands
    sent, spacing, size = commands.times, 1 / (SAMPLES * rate), 0
    until = np.append(sent[1:], states.times[-1])
    clock = sent + np.interp(sent, states.times, stamps - states.times)
    aheads = (rows[:, STAMP] - clock) * (rows[:, STAMP] > 0) * (np.ptp(stamps) > 0)
    # A step takes the target of its middle, and should reach at its end what the plan has then.
    lead = (0.5 / rate + spacing / 2) * part.kind.is_target
    pieces = []
    for index, (number, now) in enumerate(zip(rows[:, INDEX], states.at(sent), strict=True)):
        if (plan := plans.get(number)) is None:
            pieces.append((sent[index : index + 1], commands.values[index : index + 1]))
            continue
        due = plan[:, 0] + aheads[index] * (-plan[-1, 0] < aheads[index] < LATEST)
        seconds = max(min(due[-1] + spacing, until[index] - sent[index]), spacing)
        size += int(seconds / spacing + 1) * part.size
        check_size(source, size, MAX_VALUES, "values of planned trajectories")
        elapsed = np.arange(0, seconds, spacing)
        start = now if part.kind.is_target and not part.kind.grips else plan[0, 1 : 1 + part.size]
        points = plan[:, 1:].copy()
        if wrapping:
            points[:, wrapping] = np.unwrap([start[wrapping], *points[:, wrapping]], axis=0)[1:]
        pieces.append((sent[index] + elapsed, _sample(due, points, start, elapsed + lead)))
    return Track(*map(np.concatenate, zip(*pieces, strict=True)))


def _sample(due: np.ndarray, points: np.ndarray, start: np.ndarray, at: np.ndarray) -> np.ndarray:
    """As joint_trajectory_controller does: straight lines, or cubics where velocities are given.

    The way to the first point sets out from `start`, at time 0.
    """
    size = len(start)
    if due[0] > 0:
        due, points = (
            np.append(0, due),
            np.vstack([np.pad(start, (0, points.shape[1] - size)), points]),
        )
    if points.shape[1] == size or len(due) < 2:
        return Track(due, points[:, :size]).at(at)
    return CubicHermiteSpline(due, points[:, :size], points[:, size:])(at.clip(max=due[-1]))
