"""A wheeled policy's routes as lines on the floor, for the laser's guards."""

import math
from bisect import bisect_left

import numpy as np

from ..geometry import Pose
from .policy_file import Policy
from .state import EpisodeState

LEAVING = 0.5  # s before the end of a wait from which the way on is watched
STRAIGHT = 1.0  # m


class RouteGeometry:
    """A policy with no tracks is taken to follow the nearest of the paths that it keeps."""

    def __init__(self, policy: Policy) -> None:
        description, task = policy.description, policy.description.task
        base = [
            task.robot_columns.index(column)
            for column in range(task.state_size)[task.columns(task.robot)]
        ]
        self._tracks, self._has_tracks = policy.tracks, description.inputs.track
        self._lines = [np.ascontiguousarray(track.states[:, base], float) for track in self._tracks]
        self._paths = None if self._has_tracks else np.array(self._lines)[..., :2]
        self._stops = [
            sorted(
                {len(track.states) - 1}.union(
                    *(
                        range(at, at + max(round((seconds - LEAVING) * task.rate), 1))
                        for at, seconds in track.waits
                    )
                )
            )
            for track in self._tracks
        ]
        self._starts = policy.tensors["starts"][:, base]
        self._start_routes = np.array(
            [description.ways[int(way)].route for way in policy.tensors["start_routes"]]
        )

    def ahead(self, episode: EpisodeState, pose: Pose) -> np.ndarray:
        """The taught poses (n, 3) from the robot's place to its next wait, or to the end."""
        if self._paths is None:
            way = episode.way
            row = round(episode.phase * (len(self._lines[way]) - 1))
        else:
            way, row = self._nearest(self._paths, episode.phase, pose)
        stops = self._stops[way]
        return self._lines[way][row : stops[bisect_left(stops, row)] + 1]

    def starts_among(self, starts: np.ndarray, route: str) -> list[int]:
        """Those of a scan map's `starts` at which a route begins; all, if none is named."""
        if not route:
            return list(range(len(starts)))
        own = self._starts[self._start_routes == route]
        gaps = np.linalg.norm(starts[:, None, :2] - own[:, :2], axis=2).min(
            axis=1, initial=math.inf
        )
        return np.flatnonzero(gaps < 0.3).tolist()

    def places_among(self, places: np.ndarray, route: str) -> list[int]:
        """Those of a scan map's `places` that a route passes; all, if none is named."""
        lines = [
            line
            for line, track in zip(self._lines, self._tracks, strict=True)
            if track.route == route
        ]
        if not lines:
            return list(range(len(places)))
        passed = np.unique(np.round(np.concatenate(lines)[:, :2] @ [1, 1j]))
        around = passed[:, None] + [x + 1j * y for x in (-1, 0, 1) for y in (-1, 0, 1)]
        return np.flatnonzero(np.isin(np.round(places[:, :2] @ [1, 1j]), around)).tolist()

    @staticmethod
    def _nearest(paths: np.ndarray, phase: float, pose: Pose) -> tuple[int, int]:
        """Only near ρ, which keeps the way out apart from the way back."""
        rows = paths.shape[1]
        first = max(round(phase * (rows - 1)) - rows // 8, 0)
        squares = np.square(paths[:, first : first + rows // 4 + 1] - pose[:2]).sum(axis=2)
        way, row = divmod(int(squares.argmin()), squares.shape[1])
        return way, first + row


def direction_if_straight(line: np.ndarray) -> float | None:
    """The direction of a line's first `STRAIGHT` m; None if it bends or ends within them."""
    offsets = (line[:2000, :2] - line[0, :2]) @ [1, 1j]
    end = int(np.argmax(np.abs(offsets) >= STRAIGHT))
    direction = float(np.angle(offsets[end]))
    turned = offsets[: end + 1] * np.exp(-1j * direction)
    is_straight = end and np.abs(turned.imag).max() < 0.05 and turned.real.min() > -0.05
    return direction if is_straight else None
