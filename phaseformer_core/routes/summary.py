"""The routes in a set of demonstrations, as `inspect` reports them and training takes them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..task import Task
from .forks import Fork, find_forks, path_lengths
from .teaching import Teaching, Track

LISTED = 0.5  # s; a shorter pause is treated alike, but is not worth a line


class Pause(NamedTuple):
    route: int  # an index of `Routes.names`
    phase: float  # a wait's on its track, a hesitation's in its own episode
    seconds: float
    position: tuple[float, ...]  # of the `robot` entity
    episodes: tuple[int, ...]  # that make it, from 0


@dataclass(frozen=True, eq=False)
class Routes:
    """Each way is one entry, so a name that was given to several ways comes several times."""

    labels: np.ndarray  # (episodes,): an index of `names`; -1 for a correction, or for no motion
    names: tuple[str, ...]
    lengths: np.ndarray  # (episodes,): of each one's path, in task units
    forks: tuple[Fork, ...]
    scattered: bool  # the episodes share no paths, and are listed by their names alone
    waits: tuple[Pause, ...]
    hesitations: tuple[Pause, ...]
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels[self.labels >= 0])

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def length(self) -> float:
        """Of the median path."""
        return float(np.median(self.lengths[self.labels >= 0]))


def find_routes(demos: Demonstrations, task: Task) -> Routes:
    teaching = Teaching(task, demos)
    scattered, labels = teaching.is_scattered, np.full(len(demos), -1)
    ways = teaching.routes if scattered else teaching.ways
    for number, way in enumerate(ways):
        labels[teaching.episodes[way.members]] = number
    # Among objects, episodes that share no path share no place to wait either.
    tracks = [] if scattered and task.passive else teaching.tracks
    return Routes(
        labels,
        tuple(way.route for way in ways),
        path_lengths(demos, task),
        find_forks(demos, task, labels),
        scattered,
        tuple(wait for track in tracks for wait in _waits(teaching, track, labels)),
        tuple(pause for track in tracks for pause in _hesitations(teaching, track, labels)),
        teaching.notes,
    )


def _position(task: Task, state: np.ndarray) -> tuple[float, ...]:
    space = task.entities[task.robot].space
    return tuple(space.positions(state[task.columns(task.robot)]).tolist())


def _waits(teaching: Teaching, track: Track, labels: np.ndarray) -> list[Pause]:
    episodes, states = teaching.episodes[track.averaged], track.consensus.states
    return [
        Pause(
            int(labels[episodes[0]]),
            first / (len(states) - 1),
            wait.seconds,
            _position(teaching.task, states[first]),
            tuple(sorted(episodes[list(wait.rows)].tolist())),
        )
        for first, wait in track.consensus.waits
        if wait.seconds >= LISTED
    ]


def _hesitations(teaching: Teaching, track: Track, labels: np.ndarray) -> list[Pause]:
    """The pauses of the track's own demonstrations that are in none of its waits."""
    kept = {pair for _, wait in track.consensus.waits for pair in wait.rows.items()}
    pauses = []
    for place, index in enumerate(track.averaged[: len(track.way.members)]):
        own, episode = teaching.trajectories[index], int(teaching.episodes[index])
        for row in np.flatnonzero(own.pauses >= LISTED).tolist():
            if (place, row) not in kept:
                facts = row / (len(own.pauses) - 1), float(own.pauses[row])
                position = _position(teaching.task, own.states[row])
                pauses.append(Pause(int(labels[episode]), *facts, position, (episode,)))
    return pauses
