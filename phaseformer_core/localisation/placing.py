"""Puts drives on one map: the demonstrations, oldest first, and then the corrections."""

from collections.abc import Sequence

import numpy as np

from ..geometry import compose
from .adjustment import adjust
from .anchoring import anchor_correction, anchor_drive
from .growing_map import GrowingMap
from .mapping import Drive, Mapper, Sighting
from .place_search import Window
from .surfels import laser_reach

GAP = 10.0  # m between parts of the map that no drive joins


class Placer:
    def __init__(self, drives: Sequence[Drive]) -> None:
        self._mapper = Mapper(laser_reach([p for drive in drives for p in drive.points[:500]]))
        self.map = self._mapper.map
        self.placed: list[Drive] = []

    def add_drive(self, drive: Drive) -> bool:
        """False if it meets none of the earlier ones, and so begins a new part of the map."""
        own = [other.sightings[0] for other in self.placed if other.route == drive.route]
        ends = [other.sightings[i] for other in self.placed for i in (0, len(other.steps) - 1)]
        found = anchor_drive(
            self.map,
            drive,
            self._around(own, 0.8),
            self._around(ends, np.pi),
            self._mapper.good_score,
        )
        if found:
            self._mapper.add(drive, found.scan, found.start)
        else:
            self._mapper.begin_part(drive)
        self.placed.append(drive)
        return bool(found) or len(self.placed) == 1

    def add_correction(self, drive: Drive) -> bool:
        """False if it cannot be placed."""
        route = (other for other in self.placed if drive.route in ("", other.route))
        places = sorted({seen.place for other in route for seen in other.sightings.values()})
        if found := anchor_correction(self.map, drive, places, self._mapper.good_score):
            self._mapper.add(drive, found.scan, found.start)
            self.placed.append(drive)
        return bool(found)

    def settle(self) -> list[np.ndarray]:
        """Fit the map to all that is placed, and return each drive's pose at every step."""
        places, paths = adjust(self.map, self.placed)
        _set_parts_apart(self.map, self.placed, places, paths)
        self.map.move_places(places)
        return paths

    def _around(self, ends: list[Sighting], turn: float) -> list[Window]:
        """Once for each place and heading."""
        distinct = {(end.place, round(2 * end.pose[2])): end for end in ends}.values()
        return [
            Window(e.place, compose(self.map.poses[e.place], e.pose), 1.0, turn) for e in distinct
        ]


def _set_parts_apart(
    growing: GrowingMap, drives: list[Drive], places: np.ndarray, paths: list[np.ndarray]
) -> None:
    """Move each further part of the map clear of the others, so that no routes seem to meet."""
    edge, everything = places[0, 0], set(range(len(places)))
    for root in growing.roots:
        part = list(growing.paths_from(root, everything))
        shift = edge + GAP - places[part, 0].min() if root else 0.0
        places[part, 0] += shift
        edge = places[part, 0].max()
        for drive, path in zip(drives, paths, strict=True):
            path[:, 0] += shift * (drive.sightings[0].place in part)
