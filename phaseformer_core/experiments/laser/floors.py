"""Floors drawn at random, as simulators. Lengths are in metres."""

import gzip
import math
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from msgspec import to_builtins
from msgspec.structs import replace
from numpy.random import Generator
from scipy.spatial import KDTree

from ... import InputError, load_task
from ...sims.navigation.course import course_through
from ...sims.navigation.floors import AISLE, boxes_of_hits, random_office
from ...sims.navigation.room import gaps
from ...sims.navigation.simulator import NavigationSimulator as Floor

RADIUS, SPEED, CORNER = 0.2, 0.5, 0.8  # of the robot, of its driver in m/s, and of a bend
BLOCKED, MOVED = 0.2, 0.2  # the shares of the beams, and of the furniture
DOCK_GAP, DOCK_DEPTH = 0.05, 0.4  # beside and ahead of the docked robot; along it
SURE_RANGE = 8.0  # of a log's returns; further ones blur the walls
WAYPOINT_GAP = 0.8
CLEARED = 0.36  # from the way, of a log's returns: people, and door posts that it brushed

_office = cache(lambda: load_task("office"))


def floor(keys: Mapping[str, object]) -> Floor:
    """With the task `office`'s base, wheels and laser, and by default nobody about."""
    task = _office()
    usual = task.simulator or {}
    own = {"radius": RADIUS, "people": [], "boxes": [], "furniture": {"boxes": []}, **keys}
    own |= {"driver": {"speed": SPEED, "corner_radius": CORNER}}
    own |= {"laser": usual["laser"] | {"blocked": BLOCKED}}
    own |= {"furniture": to_builtins(own["furniture"]) | {"moved": MOVED}}
    return Floor(replace(task, simulator=usual | own))


def changed(old: Floor, **keys: object) -> Floor:
    return Floor(replace(old.task, simulator=(old.task.simulator or {}) | to_builtins(keys)))


def office(random: Generator, length: float, routes: int = 1, rooms: int | None = None) -> Floor:
    return floor(random_office(random, length, routes, rooms))


def named(random: Generator) -> list[Floor]:
    """Two routes that fork, and the way home from the end of the first."""
    out = office(random, 30, routes=2)
    first, second = out.settings.routes
    corners = np.array([out.settings.start[:2], *first.waypoints, first.goal])
    routes = [replace(first, name="store"), replace(second, name="desk")]
    return [changed(out, routes=routes), changed(out, **_along(corners[::-1], "home"))]


def docked(random: Generator) -> Floor:
    """Through doorways into a bay that is hardly wider than the robot."""
    inner, outer = RADIUS + DOCK_GAP, RADIUS + DOCK_GAP + 0.1
    corners = np.array([(inner, outer), (outer, -outer)]) @ (1, 1j)
    cheek = np.array([(inner - DOCK_DEPTH, inner), (outer, outer)]) @ (1, 1j)
    while True:
        rooms = office(random, 12)
        course = rooms.courses[0]
        x, y, yaw = course.poses[-1]
        ends = complex(x, y) + np.exp(1j * yaw) * np.array([corners, cheek, cheek.conj()])
        bay = np.hstack([np.sort(ends.real), np.sort(ends.imag)])
        before = course.poses[: course.row_at(course.length - 1.2), :2]
        if min(gaps(box, before).min() for box in bay) > AISLE:
            return changed(rooms, boxes=[*rooms.settings.boxes, *bay.tolist()])


def corridor(random: Generator) -> Floor:
    """From end to end of two bare walls."""
    length, width = random.uniform((20, 1.4), (50, 2.4)).tolist()
    way = np.array([(1.5, width / 2), (length - 1.5, width / 2)])
    return floor({"size": [length, width]} | _along(way))


def hall(random: Generator) -> Floor:
    """From corner to corner, with a bend where the laser reaches nothing."""
    size = random.uniform(10, 24, 2)
    way = np.array([(1.5, 1.5), size * random.uniform(0.35, 0.65, 2), size - 1.5])
    return floor({"size": size.tolist()} | _along(way))


def logged(random: Generator, length: float, log: str) -> Floor:
    """The walls that a log saw, some furniture, and a stretch of the way that its robot took."""
    positions, hits = read_log(log)
    kept = [positions[0]]
    for position in positions:
        kept += [position] * (math.dist(position, kept[-1]) > WAYPOINT_GAP)
    corners = np.array(kept)[:: random.choice([-1, 1])]
    along = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
    begin = random.uniform(0, max(along[-1] - length, 0))
    corners = corners[(begin <= along) & (along <= begin + length + WAYPOINT_GAP)]
    way = course_through(corners, CORNER).poses[::3, :2]
    walls = boxes_of_hits(hits[KDTree(way).query(hits, distance_upper_bound=1)[0] > CLEARED])
    places = random.choice(way, round(length)) + random.uniform(-2, 2, (round(length), 2))
    pieces = places.repeat(2, axis=1) + random.uniform(0.15, 0.4, (len(places), 4)) * (-1, 1, -1, 1)
    furniture = [box.tolist() for box in pieces if gaps(box, way).min() > AISLE]
    keys = {"size": (hits.max(axis=0) + SURE_RANGE).tolist(), "boxes": walls}
    return floor(keys | {"furniture": {"boxes": furniture}} | _along(corners))


@cache
def read_log(path: str) -> tuple[np.ndarray, np.ndarray]:
    """A corrected CARMEN log's positions and returns, both (n, 2), moved well clear of the axes."""
    try:
        with (gzip.open if Path(path).suffix == ".gz" else open)(path, "rt") as log:
            lines = [line.split() for line in log if line.startswith("FLASER")]
        beams = int(lines[0][1])
        rows = np.array([line[2 : beams + 5] for line in lines], float)
        ranges, (x, y, yaw) = rows[:, :beams], rows[:, beams:].T[..., None]
        if not WAYPOINT_GAP * 10 < np.ptp(rows[:, beams:-1], axis=0).max() < 200:
            raise ValueError("its robot must range over 8 to 200 m")
        hits = x + 1j * y + ranges * np.exp(1j * (yaw + math.pi * (np.arange(beams) / beams - 0.5)))
        points = hits[abs(ranges) < SURE_RANGE].view(float).reshape(-1, 2)
        corner = points.min(axis=0) - SURE_RANGE
    except (OSError, EOFError, ValueError, IndexError, zlib.error) as error:
        cause = "no FLASER lines" if isinstance(error, IndexError) else error
        raise InputError(f"{path}: {cause}; give a CARMEN log with corrected poses") from None
    return rows[:, beams:-1] - corner, points - corner


def _along(corners: np.ndarray, name: str = "") -> dict[str, object]:
    start = [*corners[0].tolist(), math.atan2(*(corners[1] - corners[0])[::-1])]
    route = {"waypoints": corners[1:-1].tolist(), "goal": corners[-1].tolist(), "name": name}
    return {"start": start, "routes": [route]}
