"""Moves each drive that was recorded in wheel odometry to the place where it really began.

Drives of one way begin in one place, whatever the odometry says. Going through them oldest first,
each return to a known place corrects the odometry, so that only one round trip's drift ever has
to be told from a real difference. Everything here is in metres.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..geometry import wrap
from .drift import Drift, measure_drift
from .poses import between_poses, compose_poses, move_points

OUTLINE = 16  # points at which two drives are compared
ALIKE, ALIKE_SHARE = 0.15, 0.12  # m, and of the length: how far apart drives of one way may run
# Pairs are (m, rad). A person puts a robot back this well.
PLACING = np.array([0.05, 0.035])
USUAL_DRIFT, WORST_DRIFT = np.array([0.005, 0.002]), np.array([0.1, 0.03])  # for each metre
WORST_TURN = 1.0  # rad
BETTER = 0.7  # of the spread; drives that agree this much better as recorded are left alone
IDENTITY = np.zeros(3)
UNMARKED = "unmarked"  # the zero of all plain bags


class Drive(NamedTuple):
    poses: np.ndarray  # (steps, 3)
    route: str
    zero: str  # the same for drives whose odometry runs on from one to the next


@dataclass
class _Way:
    """Drives of one route that have one shape, and begin within drift of each other."""

    start: np.ndarray
    members: list[int] = field(default_factory=list)


class _Shape(NamedTuple):
    outline: np.ndarray  # (OUTLINE, 2), as seen from the start
    length: float


def anchor_drives(
    drives: Sequence[Drive], mark: np.ndarray, room: float | None
) -> tuple[np.ndarray, Drift | None]:
    """The (drives, 3) offsets with which to compose their poses, and the drift that was found.

    `drives` are oldest first. A marked robot is at the pose `mark`.
    """
    shapes = [_shape(drive.poses) for drive in drives]
    # The first pass shows how much this robot drifts, and which starts really differ.
    _, ways, misses = _follow(drives, shapes, mark, set(), np.zeros(2))
    varied = {i for way in ways if _starts_vary(way, drives, shapes) for i in way.members}
    usual = np.median(misses, axis=0) if len(misses) else None
    offsets, ways, misses = _follow(drives, shapes, mark, varied, usual)
    if not ways:
        return offsets, None
    ends = [np.array([shapes[i].outline[-1] for i in way.members]) for way in ways]
    return offsets, measure_drift(misses, ends, [shapes[w.members[0]].length for w in ways], room)


def _follow(
    drives: Sequence[Drive],
    shapes: list[_Shape],
    mark: np.ndarray,
    varied: set[int],
    usual: np.ndarray | None,
) -> tuple[np.ndarray, list[_Way], np.ndarray]:
    """The offsets, the ways, and the (n, 2) misses of the returns.

    `varied` are not anchored. `usual` is the miss of a return, or None if that is not known.
    """
    offsets, ways, misses = np.zeros((len(drives), 3)), list[_Way](), []
    latest: dict[str, int] = {}  # drive, by its zero
    for index, (poses, route, zero) in enumerate(drives):
        before, latest[zero] = latest.get(zero), index
        travelled = 0.0  # at least, since the odometry was last corrected
        if before is not None:
            offsets[index] = offsets[before]
            travelled = shapes[before].length + _apart(drives[before].poses[-1], poses[0])[0]
        if index in varied:
            continue
        seen = compose_poses(offsets[index], poses[0])
        like = [
            w for w in ways if drives[w.members[0]].route == route and _is_like(w, index, shapes)
        ]
        worst = np.minimum(4 * PLACING + WORST_DRIFT * travelled, (np.inf, WORST_TURN))
        if route:  # A name and a shape tell the way, even after a restart or a long detour.
            worst = 1e9 * PLACING
        if (known := _nearest([way.start for way in like], seen, worst)) is not None:
            way = like[known]
            misses += [_apart(way.start, seen)] * (before is not None)
        else:  # A new way shares a start only if it is as near as returns usually are.
            drift = USUAL_DRIFT * travelled if usual is None else usual * (before is not None)
            places = [mark] * (zero != UNMARKED) + [way.start for way in ways]
            known = _nearest(places, seen, PLACING + 2 * drift)
            ways.append(way := _Way(seen if known is None else places[known]))
        way.members.append(index)
        offsets[index] = compose_poses(way.start, between_poses(poses[0], IDENTITY))
    return offsets, ways, np.reshape(misses, (-1, 2))


def _shape(poses: np.ndarray) -> _Shape:
    points = between_poses(poses[0], poses)[:, :2]
    along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    at = np.linspace(0, along[-1], OUTLINE)
    return _Shape(np.column_stack([np.interp(at, along, c) for c in points.T]), float(along[-1]))


def _is_like(way: _Way, index: int, shapes: list[_Shape]) -> bool:
    first, other = shapes[way.members[0]], shapes[index]
    apart = np.linalg.norm(first.outline - other.outline, axis=1).max()
    return bool(apart <= ALIKE + ALIKE_SHARE * first.length)


def _apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The distance and the turn between two poses."""
    return np.array([np.hypot(*(a - b)[:2]), abs(wrap(a[2] - b[2]))])


def _nearest(places: list[np.ndarray], pose: np.ndarray, reach: np.ndarray) -> int | None:
    """The index of the nearest place, if it is within a distance and a turn of `pose`."""
    shares = [(_apart(place, pose) / reach).max() for place in places]
    return int(np.argmin(shares)) if min(shares, default=np.inf) <= 1 else None


def _starts_vary(way: _Way, drives: Sequence[Drive], shapes: list[_Shape]) -> bool:
    """Whether the drives come together as recorded, so that it is their starts that differ."""
    outlines = np.array([shapes[i].outline[OUTLINE // 2 :] for i in way.members])
    starts = np.array([drives[i].poses[:1] for i in way.members])
    recorded, anchored = (
        np.sqrt(p.var(axis=0).sum()) for p in (move_points(starts, outlines), outlines)
    )
    return bool(recorded < BETTER * anchored)
