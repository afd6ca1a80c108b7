"""Floors for the navigation simulator, as its keys: random offices, and those that a laser saw."""

import math
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator

from .room import gaps
from .settings import Box

ROOM = 3.5, 6.5  # m, the least and the most between two walls
PARTITION, DOORWAY = 0.1, (0.9, 1.2)  # m
APPROACH = 1.2  # m of straight way on either side of a doorway
PIECE, PIECES = (0.3, 1.3), 12  # m along a side of furniture; tries in each room
AISLE = 0.6  # m from the route to any furniture

Cell = tuple[int, int]
Door = tuple[Cell, Cell]  # from a room to the next


def random_office(
    random: Generator, length: float, routes: int = 1, rooms: int | None = None
) -> dict[str, object]:
    """`size`, `boxes`, `furniture`, `start` and `routes`: rooms, and about `length` m through them.

    The route may come through a room again. It suits a robot of up to 0.25 m in radius.
    Further `routes` fork off the first after a third of it. `rooms` is how many lie along a side.
    """
    count = rooms or max(math.ceil(math.sqrt(length / 3)), 2)
    edges = np.insert(np.cumsum(random.uniform(*ROOM, (2, count)), axis=1), 0, 0.0, axis=1)
    walls: list[Box] = []
    doors: dict[Door, list[np.ndarray]] = {}  # the way through each
    for axis, wall, room in product((0, 1), range(1, count), range(count)):
        at, (low, high) = edges[axis, wall], edges[1 - axis, room : room + 2]
        middle, half = random.uniform(low + 1.2, high - 1.2), random.uniform(*DOORWAY) / 2
        across, order = (at - PARTITION / 2, at + PARTITION / 2), slice(None, None, 1 - 2 * axis)
        for along in (low, middle - half), (middle + half, high):
            walls.append(tuple(np.ravel([across, along][order]).tolist()))
        near, far = (wall - 1, room)[order], (wall, room)[order]
        way = [np.array((at + side, middle)[order]) for side in (-APPROACH, APPROACH)]
        doors[near, far], doors[far, near] = way, way[::-1]  # type: ignore[index]
    first = _tour(random, doors, length, [])
    shared = first[: max(len(first) // 3, 1) + 1]
    tours = [first, *(_tour(random, doors, length, shared) for _ in range(1, routes))]
    ways = [np.array([corner for door in tour for corner in doors[door]]) for tour in tours]
    corners = ways[0]
    heading = math.atan2(*(corners[1] - corners[0])[::-1])
    return {
        "size": edges[:, -1].tolist(),
        "boxes": walls,
        "furniture": {"boxes": _furnish(random, edges, ways)},
        "start": [*corners[0].tolist(), heading],
        "routes": [{"waypoints": way[1:-1].tolist(), "goal": way[-1].tolist()} for way in ways],
    }


def boxes_of_hits(points: np.ndarray, cell: float = 0.03, least: int = 2) -> list[Box]:
    """The cells that hold `least` of the points, (n, 2) m and none negative, as `boxes`."""
    cells = (points // cell).astype(int)
    counts = np.zeros(cells.max(axis=0)[::-1] + 1, int)
    np.add.at(counts, (cells[:, 1], cells[:, 0]), 1)
    return boxes_of_grid(counts >= least, cell)


def boxes_of_grid(occupied: np.ndarray, cell: float) -> list[Box]:
    """An occupancy grid, indexed [y, x] from (0, 0), as one box for each run of cells in a row."""
    rows, columns = np.nonzero(np.diff(occupied.astype(bool), axis=1, prepend=False, append=False))
    boxes = cell * np.column_stack([columns[::2], columns[1::2], rows[::2], rows[::2] + 1])
    return list(map(tuple, boxes.tolist()))


def _tour(
    random: Generator, doors: dict[Door, list[np.ndarray]], length: float, shared: list[Door]
) -> list[Door]:
    """From room to room, by the doorways that have been used least.

    It begins with `shared`, but for the last of those, which it shuns.
    """
    uses = dict.fromkeys(doors, 0) | dict.fromkeys(shared[-1:], 3)
    here, _ = shared[0] if shared else list(doors)[random.integers(len(doors))]
    tour: list[Door] = []
    corners: list[np.ndarray] = []
    while sum(map(math.dist, corners, corners[1:])) < length:
        choices = shared[:-1][len(tour) :][:1] or [door for door in doors if door[0] == here]
        _, there = min(choices, key=lambda door: uses[door] + random.random())
        tour.append((here, there))
        corners += doors[here, there]
        uses[here, there] += 1
        uses[there, here] += 2
        here = there
    return tour


def _furnish(random: Generator, edges: np.ndarray, ways: list[np.ndarray]) -> list[Box]:
    way = np.vstack([np.linspace(a, b, 50) for corners in ways for a, b in pairwise(corners)])
    pieces = []
    for room, _ in product(product(pairwise(edges[0]), pairwise(edges[1])), range(PIECES)):
        (low, high), sides = np.transpose(room), random.uniform(*PIECE, 2)
        # Drawn beyond the room and pushed back, so that much of it stands against a wall.
        corner = random.uniform(low - 1, high - sides + 1).clip(low, high - sides)
        box = np.column_stack([corner, corner + sides]).ravel()
        if gaps(box, way).min() > AISLE:
            pieces.append(tuple(box.tolist()))
    return pieces
