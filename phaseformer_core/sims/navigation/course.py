"""The line that a driver means to follow: straights, arcs, turns on the spot and stops."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import PoseLike, wrap

SPACING = 0.02  # m of progress between two rows, at most
SPIN_RADIUS = 0.6  # m of progress that a radian counts as, in a turn on the spot
CUSP_PAUSE = 0.2  # s at rest, where the direction of travel changes abruptly
STEERED_AWAY = 0.2  # rad; a smaller error of heading at the start needs no turn on the spot


class Move(NamedTuple):
    """A constant twist, given by its integral along the base's own axes."""

    forward: float = 0.0  # m
    turn: float = 0.0  # rad
    side: float = 0.0  # m
    wait: float = 0.0  # s at rest afterwards
    pace: float = 1.0  # as a share of the driver's speed


class Course(NamedTuple):
    """Rows at most `SPACING` apart. Progress is distance, or `SPIN_RADIUS` × a turn on the spot."""

    poses: np.ndarray  # (rows, 3), with the yaw unwrapped
    progress: np.ndarray  # (rows,) m
    twists: np.ndarray  # (rows, 3): forward, side and turn for each metre, on the way to the row
    paces: np.ndarray  # (rows,)
    stops: np.ndarray  # (stops,) the rows at which to come to rest; the last row is one
    waits: np.ndarray  # (stops,) s

    @property
    def length(self) -> float:
        return float(self.progress[-1])

    def row_at(self, progress: float) -> int:
        return min(int(np.searchsorted(self.progress, progress)), len(self.progress) - 1)


def arc(radius: float, turn: float) -> Move:
    """Forwards, or backwards if `radius` is negative."""
    return Move(radius * abs(turn), turn)


def lay_course(start: PoseLike, moves: Sequence[Move]) -> Course:
    """The moves one after another, from the pose `start`. At least one must go somewhere."""
    moves = [move for move in moves if max(map(abs, move[:3])) > 1e-9]
    forward, turn, side, waits, paces = np.array(moves, float).T
    travel = np.hypot(forward, side)
    lengths = np.where(travel > 0, travel, SPIN_RADIUS * abs(turn))
    twists = np.column_stack([forward, side, turn]) / lengths[:, None]
    counts = np.ceil(lengths / SPACING).astype(int)
    of_row = np.append(0, np.repeat(np.arange(len(moves)), counts))
    steps = np.append(0.0, (lengths / counts)[of_row[1:]])
    motion = twists[of_row] * steps[:, None]
    yaw = start[2] + np.cumsum(motion[:, 2])
    chords = (motion[:, :2] @ (1, 1j)) * np.sinc(motion[:, 2] / math.tau)
    position = complex(*start[:2]) + np.cumsum(chords * np.exp(1j * (yaw - motion[:, 2] / 2)))
    is_cusp = np.append((twists[:-1, :2] * twists[1:, :2]).sum(axis=1) < 0.9, True)
    waits = np.maximum(waits, CUSP_PAUSE * is_cusp)
    poses = np.column_stack([position.real, position.imag, yaw])
    stops = np.cumsum(counts)[waits > 0]
    return Course(poses, np.cumsum(steps), twists[of_row], paces[of_row], stops, waits[waits > 0])


def course_through(corners: ArrayLike, radius: float, yaw: float | None = None) -> Course:
    """Along a polyline, (corners, 2), whose corners are rounded to `radius` where that fits.

    It begins with a turn on the spot if `yaw` is not along the first leg.
    """
    points = np.asarray(corners, float) @ (1, 1j)
    legs = np.diff(points)
    legs = legs[abs(legs) > 1e-9]
    headings, straights = np.angle(legs), abs(legs)
    turns = [wrap(turn) for turn in np.diff(headings)]
    room = np.minimum(straights[:-1], straights[1:]) / 2
    swing = 0.0 if yaw is None else wrap(headings[0] - yaw)
    moves, cut = [Move(turn=swing if abs(swing) > STEERED_AWAY else 0.0)], 0.0
    for straight, turn, most in zip(straights, turns, room, strict=False):
        slope = math.tan(abs(turn) / 2)
        fitted = min(radius, most / max(slope, 1e-9))
        fitted *= fitted >= radius / 2  # a driver would sooner turn on the spot
        moves += [Move(straight - cut - fitted * slope), arc(fitted, turn)]
        cut = fitted * slope
    start = points[0].real, points[0].imag, headings[0] - moves[0].turn
    return lay_course(start, [*moves, Move(straights[-1] - cut)])
