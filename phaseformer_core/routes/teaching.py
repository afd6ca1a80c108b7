"""What a set of demonstrations teaches: its routes, their ways, and the track of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ..datasets.demonstrations import Demonstrations, EpisodeLabel
from ..errors import InputError
from ..response.fitting import anticipated, fit_response
from ..task import Task
from .consensus import Consensus, average
from .corrections import apply_correction
from .pauses import cut_pauses, drop_pauses, is_active
from .scales import measure_scales
from .smoothing import smoothed
from .trajectory import Metric, Path, Trajectory
from .ways import find_ways, outlines

MOST_AVERAGED = 128  # demonstrations in one track
ENOUGH = 16  # a track with fewer members also takes in others, where they run beside it
START_REACH = 0.5  # lengths; starts that are farther apart get tracks of their own


class Way(NamedTuple):
    """Demonstrations of one route that pass everything on the same side."""

    route: str  # the name that was given, or else a number
    members: np.ndarray  # indices of `Teaching.trajectories`


@dataclass(frozen=True, eq=False)
class Track:
    way: Way  # with only the members that begin near its start
    consensus: Consensus
    averaged: np.ndarray  # indices of `Teaching.trajectories`, to which its waits' `rows` refer


class Teaching:
    """Demonstrations with their corrections spliced in, and what follows from them, on demand.

    Args:
        ahead: See the robot where the velocities already sent will take it (`Inputs.ahead`).
    """

    def __init__(self, task: Task, demos: Demonstrations, ahead: bool = True) -> None:
        demos = demos.without_flips(task)
        self.task, self.response = task, fit_response(task, demos)
        self.shown = anticipated(task, demos, self.response) if ahead else demos
        self._moves = np.logical_or.reduceat(is_active(task, self.shown), demos.episode_starts)
        if not self._moves.any():
            raise InputError(
                "the robot never moves in these demonstrations; record some where it does"
            )
        is_correction = np.array([label.is_correction for label in demos.labels])
        #: For each trajectory, the index of its episode.
        self.episodes = np.flatnonzero(self._moves & ~is_correction)
        if not len(self.episodes):
            raise InputError("these are all corrections; add the demonstrations that they correct")
        self.names = [demos.labels[index].route for index in self.episodes]
        moving = drop_pauses(task, self.shown.select(np.flatnonzero(self._moves)))
        self.scales = measure_scales(task, moving, self.response)
        self.metric = Metric(task, self.scales)
        self._unused: set[int] = set()

    @property
    def notes(self) -> tuple[str, ...]:
        """Of the corrections that could not be spliced in. Ask for the demonstrations first."""
        return tuple(
            f"Episode {index + 1} is a correction, but no older demonstration of its route passes "
            "its beginning and then its end, so it was not used."
            for index in sorted(self._unused)
        )

    @cached_property
    def corrected(self) -> Demonstrations:
        """Step by step as recorded, for a policy that follows no track."""
        if len(self.episodes) == len(self.shown):
            return self.shown
        return self.as_demonstrations(self._spliced(_trajectories(self.shown)))

    @cached_property
    def trajectories(self) -> list[Trajectory]:
        """Smoothed, and with their pauses cut out."""
        whole = _trajectories(smoothed(self.task, self.shown, self.response))
        return self._spliced([cut_pauses(trajectory, self.metric) for trajectory in whole])

    @cached_property
    def paths(self) -> list[Path]:
        return [self.metric.path(trajectory) for trajectory in self.trajectories]

    @cached_property
    def ways(self) -> list[Way]:
        """By route in the order given, and within each the most used first."""
        return self._numbered(
            Way(name, own[members])
            for name, own in self._by_name.items()
            for members in find_ways([self.paths[i] for i in own], self.metric)
        )

    @property
    def routes(self) -> list[Way]:
        """The demonstrations by their given names alone."""
        return self._numbered(Way(*pair) for pair in self._by_name.items())

    @property
    def is_scattered(self) -> bool:
        """Whether most demonstrations of a route go a way of their own."""
        alone = sum(len(way.members) == 1 for way in self.ways) - len(self._by_name)
        return alone > max(0.4 * len(self.names), 1)

    @cached_property
    def tracks(self) -> list[Track]:
        return [self._track(part) for way in self.ways for part in self._by_start(way)]

    def as_demonstrations(self, trajectories: list[Trajectory]) -> Demonstrations:
        pairs = ((trajectory.states, trajectory.actions) for trajectory in trajectories)
        labels = map(EpisodeLabel, self.names)
        return Demonstrations.from_episodes(pairs, self.task.rate, labels=labels)

    @cached_property
    def _shapes(self) -> np.ndarray:
        return outlines(self.paths)

    @cached_property
    def _by_name(self) -> dict[str, np.ndarray]:
        names = np.array(self.names)
        return {name: np.flatnonzero(names == name) for name in dict.fromkeys(self.names)}

    def _numbered(self, ways: Iterable[Way]) -> list[Way]:
        numbers = (str(n) for n in count(1) if str(n) not in self._by_name)
        return [Way(way.route or next(numbers), way.members) for way in ways]

    def _spliced(self, episodes: list[Trajectory]) -> list[Trajectory]:
        """The demonstrations, with each correction in those of its route that came before it."""
        results = [episodes[index] for index in self.episodes]
        for index, label in enumerate(self.shown.labels):
            if not (label.is_correction and self._moves[index]):
                continue
            earlier = np.flatnonzero(self.episodes < index)
            older = [i for i in earlier if label.route in ("", self.names[i])]
            spliced = apply_correction([results[i] for i in older], episodes[index], self.metric)
            if spliced is None:
                self._unused.add(index)
            for i, trajectory in zip(older, spliced or [], strict=False):
                results[i] = trajectory
        return results

    def _by_start(self, way: Way) -> list[Way]:
        """Split so that no run has to cross ground that was not shown to reach its track."""
        reach = min(START_REACH * self.metric.length, self.task.tolerance or np.inf)
        left, parts = way.members, []
        while len(left):
            starts = np.array([self.paths[i].points[0] for i in left])
            central = starts[cdist(starts, [np.median(starts, axis=0)]).argmin()]
            near = cdist(starts, [central])[:, 0] <= reach
            parts.append(Way(way.route, left[near]))
            left = left[~near]
        return parts

    def _track(self, way: Way) -> Track:
        shapes = self._shapes
        members = np.random.default_rng(0).permutation(way.members)[:MOST_AVERAGED]
        middle = shapes[members].mean(axis=0, keepdims=True)
        others = np.setdiff1d(self._by_name[self.names[members[0]]], way.members)
        members, others = (
            group[cdist(middle, shapes[group])[0].argsort(kind="stable")]
            for group in (members, others)
        )
        chosen = np.append(members, others[: max(ENOUGH - len(members), 0)])
        trajectories, paths = (
            [each[i] for i in chosen] for each in (self.trajectories, self.paths)
        )
        return Track(way, average(trajectories, paths, len(members), self.metric), chosen)


def _trajectories(demos: Demonstrations) -> list[Trajectory]:
    return [
        Trajectory(states.astype(float), actions.astype(float), *np.zeros((2, len(states))))
        for states, actions in demos
    ]
