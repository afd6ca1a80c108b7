"""Demonstrations: episodes of states and actions, stored end to end in flat arrays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..localisation.drift import Drift
from ..localisation.scan_map import ScanMap
from ..spaces.se3 import continuous
from ..task import Task
from .scans import Scans

Episode = tuple[np.ndarray, np.ndarray]  # states (steps, state size), actions (steps, action size)
MAX_NAME = 64  # characters


class EpisodeLabel(NamedTuple):
    """What is known of an episode besides its steps."""

    route: str = ""  # its name, if it was given one
    is_correction: bool = False  # what a person drove between a takeover and `resume`


def check_route_name(name: str, source: object) -> None:
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise InputError(
            f"{source}: {name[: 2 * MAX_NAME]!r} cannot name a route; use 1 to {MAX_NAME} "
            "printable characters, with no space at either end"
        )


@dataclass(frozen=True, eq=False)
class Demonstrations:
    """`actions[t]` was commanded on seeing `states[t]`, and held for 1 / `rate` seconds."""

    states: np.ndarray  # (steps, state size)
    actions: np.ndarray  # (steps, action size)
    episode_ends: np.ndarray  # (episodes,), one past each episode's last step
    rate: float
    notes: tuple[str, ...] = ()  # what reading them dropped or changed, and why
    frame: str = ""  # the ROS frame of the states, where one file names it
    labels: tuple[EpisodeLabel, ...] = ()  # one for each episode, oldest first; by default blank
    scans: tuple[Scans, ...] = ()  # one for each episode, which may be empty; or none at all
    scan_map: ScanMap | None = (
        None  # what `register` made of the scans; the states are in its frame
    )
    zero: str = ""  # set by a reader whose poses are wheel odometry: what they count from
    drift: Drift | None = None  # of that odometry, once its episodes have been anchored
    # Set by a reader that unwrapped joints: the lowest reading of each, by its column of a state.
    wrapping: Mapping[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.labels:
            object.__setattr__(self, "labels", (EpisodeLabel(),) * np.size(self.episode_ends))

    @classmethod
    def from_episodes(
        cls,
        episodes: Iterable[Episode],
        rate: float,
        notes: Iterable[str] = (),
        frame: str = "",
        labels: Iterable[EpisodeLabel] = (),
        scans: Iterable[Scans] = (),
    ) -> "Demonstrations":
        """Join one or more (states, actions) pairs."""
        states, actions = zip(*episodes, strict=True)
        ends = np.cumsum([len(episode) for episode in states])
        arrays = np.concatenate(states), np.concatenate(actions), ends
        return cls(*arrays, rate, tuple(notes), frame, tuple(labels), tuple(scans))

    def __len__(self) -> int:
        return len(self.episode_ends)

    def __iter__(self) -> Iterator[Episode]:
        for start, end in zip(self.episode_starts, self.episode_ends, strict=True):
            yield self.states[start:end], self.actions[start:end]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.episode_ends, prepend=0)

    @property
    def episode_starts(self) -> np.ndarray:
        return self.episode_ends - self.lengths

    @property
    def phases(self) -> np.ndarray:
        """ρ = t / (L - 1) of every step."""
        steps = np.arange(len(self.states)) - np.repeat(self.episode_starts, self.lengths)
        return steps / np.repeat(self.lengths - 1, self.lengths)

    def select(self, indices: Iterable[int]) -> "Demonstrations":
        episodes, chosen = list(self), list(indices)
        pairs, labels = [episodes[i] for i in chosen], [self.labels[i] for i in chosen]
        scans = [self.scans[i] for i in chosen if self.scans]
        selected = self.from_episodes(pairs, self.rate, self.notes, self.frame, labels, scans)
        return replace(selected, scan_map=self.scan_map)

    def without_flips(self, task: Task) -> "Demonstrations":
        """With unit quaternions whose signs agree from step to step, and between episodes."""
        if not task.quaternion_columns:
            return self
        states, actions = self.states.astype(float), self.actions.astype(float)
        for first in task.quaternion_columns:
            own = states[:, first : first + 4]
            for start, end in zip(self.episode_starts, self.episode_ends, strict=True):
                own[start:end] = continuous(own[start:end], own[0] * (start > 0))
        for values in task.quaternion_values:
            own, measured = continuous(actions[:, values]), states[:, task.moved_columns[values]]
            actions[:, values] = np.where((own * measured).sum(axis=1)[:, None] < 0, -own, own)
        return replace(self, states=states, actions=actions)

    def over_phase(self, task: Task, count: int = 128) -> np.ndarray:
        """States at `count` even phases, (episodes, count, state size), with angles unwrapped."""
        states = self.states.astype(float)
        states[:, task.angle_columns] = np.unwrap(states[:, task.angle_columns], axis=0)
        at = self.episode_starts[:, None] + np.outer(self.lengths - 1, np.linspace(0, 1, count))
        paths = np.stack([np.interp(at, np.arange(len(states)), c) for c in states.T], axis=-1)
        turns = np.round(paths[:, :1, task.angle_columns] / (2 * np.pi))
        paths[..., task.angle_columns] -= 2 * np.pi * turns
        return paths

    def check(self, task: Task, source: object) -> None:
        """Refuse data that is malformed or does not fit the task, naming `source`."""
        ends = self.episode_ends
        if ends.ndim != 1 or not len(ends) or ends.dtype.kind != "i" or self.lengths.min() < 2:
            raise InputError(f"{source}: `episode_ends` must be integers that rise by 2 or more")
        for name, width in ("states", task.state_size), ("actions", task.action_size):
            values = getattr(self, name)
            if values.shape != (ends[-1], width):
                raise InputError(
                    f"{source}: `{name}` has shape {values.shape}, but task {task.name} and "
                    f"`episode_ends` call for ({ends[-1]}, {width}); is it another task's data?"
                )
            if len(bad := np.flatnonzero(~(np.abs(values) < 1e9).all(axis=1))):
                episode = np.searchsorted(ends, bad[0], side="right") + 1
                raise InputError(
                    f"{source}: `{name}` is NaN, infinite or beyond 1e9 in row {bad[0]} "
                    f"(episode {episode}); remove that episode"
                )
        if len(self.labels) != len(ends):
            raise InputError(f"{source}: has {len(self.labels)} labels for {len(ends)} episodes")
        if len(self.scans) not in (0, len(ends)):
            raise InputError(f"{source}: has scans of {len(self.scans)} of {len(ends)} episodes")
        for number, (scans, length) in enumerate(zip(self.scans, self.lengths, strict=False), 1):
            scans.check(length, f"{source} (episode {number})")
        for name in {label.route for label in self.labels} - {""}:
            check_route_name(name, source)
        if not np.isclose(self.rate, task.rate, rtol=1e-3):
            raise InputError(
                f"{source}: sampled at {self.rate:g} Hz, but task {task.name} runs at "
                f"{task.rate:g} Hz; use the task that it was made for"
            )
