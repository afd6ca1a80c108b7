"""One place's surfels in the taught frame, with a grid that gives the nearest in one look-up."""

import math

import numpy as np

from ..compiling import inline, kernel
from ..geometry import Pose
from ..structs import Struct, array
from .scan_map import MAX_SURFELS

CELL = 0.1  # m
SIDE = 256  # cells. The grid wraps round, so no index is ever out of bounds.
REACH = 4  # cells around a surfel that point to it
MAX_RANGE = 12.0  # m; farther returns are not matched
SECTORS = 256  # of a scan's ranges by bearing; a power of two
_PER_SQUARE_CELL = 1024  # A cell holds its squared distance in these units, above a surfel's index.
FAR = (REACH + 1) ** 2 * 2 * _PER_SQUARE_CELL * MAX_SURFELS


class LocalMap(Struct):
    count: int
    surfels: np.ndarray = array(MAX_SURFELS, 4)
    cells: np.ndarray = array(SIDE, SIDE, of=np.int32)
    ranges: np.ndarray = array(SECTORS)  # scratch


@inline
def cell_of(value: float) -> int:
    return math.floor(value * (1 / CELL))


@kernel
def load(local: LocalMap, surfels: np.ndarray, place: Pose) -> None:
    """Replace the map by `surfels` (n, 4), which are in the frame of `place`."""
    cells, cos, sin = local.cells, math.cos(place[2]), math.sin(place[2])
    for row in range(SIDE):
        for column in range(SIDE):
            cells[row, column] = FAR
    local.count = min(len(surfels), MAX_SURFELS)
    for index in range(local.count):
        x, y, nx, ny = surfels[index, 0], surfels[index, 1], surfels[index, 2], surfels[index, 3]
        x, y = place[0] + cos * x - sin * y, place[1] + sin * x + cos * y
        local.surfels[index, 0], local.surfels[index, 1] = x, y
        local.surfels[index, 2], local.surfels[index, 3] = cos * nx - sin * ny, sin * nx + cos * ny
        _claim_cells(cells, x, y, index)


@inline
def _claim_cells(cells: np.ndarray, x: float, y: float, index: int) -> None:
    row, column = cell_of(x), cell_of(y)
    dx, dy = int(32 * (row + 0.5 - x / CELL)), int(32 * (column + 0.5 - y / CELL))
    for i in range(-REACH, REACH + 1):
        for j in range(-REACH, REACH + 1):
            key = ((dx + 32 * i) ** 2 + (dy + 32 * j) ** 2) * MAX_SURFELS + index
            at = (row + i) & (SIDE - 1), (column + j) & (SIDE - 1)
            cells[at] = min(cells[at], key)


@inline
def nearest(local: LocalMap, x: float, y: float) -> int:
    """The index of the surfel nearest to a point's cell, or -1 if none is in reach."""
    key = local.cells[cell_of(x) & (SIDE - 1), cell_of(y) & (SIDE - 1)]
    return key & (MAX_SURFELS - 1) if key < FAR else -1


@inline
def miss(local: LocalMap, row: int, column: int) -> int:
    """How far a cell is from any surfel: the square of that over 3 cells, at most 1, times MISS."""
    return min(local.cells[row & (SIDE - 1), column & (SIDE - 1)], MISS)


MISS = 9 * _PER_SQUARE_CELL * MAX_SURFELS


@inline
def sector_of(x: float, y: float) -> int:
    """A bearing's sector. They are 0.9° to 1.8° wide, which spares an arctangent."""
    quarter = y / (abs(x) + abs(y) + 1e-9)
    return int((quarter + 1 if x >= 0 else 3 - quarter) * (SECTORS / 4)) & (SECTORS - 1)


@inline
def write_ranges(ranges: np.ndarray, points: np.ndarray) -> None:
    """The nearest return in each sector, or infinity."""
    for sector in range(SECTORS):
        ranges[sector] = math.inf
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        sector = sector_of(x, y)
        ranges[sector] = min(ranges[sector], math.sqrt(x * x + y * y))


@inline
def around(ranges: np.ndarray, sector: int) -> float:
    """The nearest return in a sector and the two beside it."""
    before, after = (sector - 1) & (SECTORS - 1), (sector + 1) & (SECTORS - 1)
    return min(ranges[before], ranges[sector], ranges[after])


@inline
def sight(ranges: np.ndarray, x: float, y: float) -> int:
    """1 if a scan ended at a point of the base's frame, -1 if it passed through, else 0."""
    sector, distance = sector_of(x, y), math.sqrt(x * x + y * y)
    margin = 0.12 + 0.03 * distance
    if abs(ranges[sector] - distance) < margin:
        return 1
    return -1 if distance + margin < around(ranges, sector) < math.inf else 0
