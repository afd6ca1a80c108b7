"""Figures of merit for a set of episodes. Every interval is a 95% confidence interval."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..sims.base import make_simulator
from ..task import Task
from .episodes import OWN_STOPS, Episode

Z = 1.959964


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The rates p for which |successes / trials − p| ≤ z √(p (1 − p) / trials)."""
    centre = successes + Z**2 / 2
    reach = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    low, high = (centre - reach) / (trials + Z**2), (centre + reach) / (trials + Z**2)
    return low if successes else 0.0, high if successes < trials else 1.0


def mean_interval(scores: Sequence[float]) -> tuple[float, float]:
    """For the mean of scores from 0 to 1, by the normal approximation."""
    reach = Z * np.std(scores, ddof=1) / math.sqrt(len(scores)) if len(scores) > 1 else 1.0
    return max(float(np.mean(scores) - reach), 0.0), min(float(np.mean(scores) + reach), 1.0)


def summarise(episodes: Sequence[Episode], task: Task) -> dict[str, Any]:
    """Plain data, ready for JSON. It ends with the score and the simulator's own metrics."""
    successes = [episode for episode in episodes if episode.outcome == "success"]
    summary = {
        "episodes": len(episodes),
        "successes": len(successes),
        "success_rate": len(successes) / len(episodes),
        "success_interval": wilson(len(successes), len(episodes)),
        "self_stopped_successes": sum(episode.reason in OWN_STOPS for episode in successes),
        "outcomes": dict(Counter(episode.outcome for episode in episodes).most_common()),
        "stop_reasons": dict(Counter(e.reason for e in episodes if e.reason).most_common()),
        "mean_seconds": float(np.mean([episode.driven for episode in episodes])) / task.rate,
        "failed_seeds": [int(e.seed) for e in episodes if e.outcome != "success"],
    }
    if scores := [e.episode_score for e in episodes if e.episode_score is not None]:
        summary["episode_score"] = float(np.mean(scores))
        summary["episode_score_interval"] = mean_interval(scores)
    if task.simulator:
        summary |= make_simulator(task).metrics([episode.states for episode in episodes])
    return summary


def mmd_squared(
    episodes: Sequence[Episode], demos: Demonstrations, task: Task, width: float = 0.3
) -> float:
    """MMD² between a wheeled robot's rollouts and demonstrations, averaged over phase.

        MMD² = mean k(a, a′) + mean k(b, b′) − 2 mean k(a, b),   k = exp(−|a − b|² / 2 width²)

    on (x, y, cos yaw, sin yaw). Step t of a rollout has the phase t / (L − 1), where L is the
    demonstrations' mean length; a rollout that has ended stays where it is. Each sample is also
    paired with itself, so two sets of n from one distribution give up to 2 / n, not 0.
    """
    steps = np.arange(round(demos.lengths.mean()))
    rollouts = np.array([episode.states.take(steps, axis=0, mode="clip") for episode in episodes])
    ours, theirs = (
        _embed(paths[..., task.columns(task.robot)]) / width
        for paths in (rollouts, demos.over_phase(task, len(steps)))
    )
    pairs = zip(ours, theirs, strict=True)
    return float(np.mean([_overlap(a, a) + _overlap(b, b) - 2 * _overlap(a, b) for a, b in pairs]))


def _embed(poses: np.ndarray) -> np.ndarray:
    """(episodes, phases, 3) to (phases, episodes, 4)."""
    x, y, yaw = poses.T
    return np.stack([x, y, np.cos(yaw), np.sin(yaw)], axis=-1)


def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    """The mean of exp(−|a − b|² / 2) over all pairs, in blocks that stay in the cache."""
    half = (b**2).sum(axis=1) / 2
    blocks = np.array_split(a, -(-len(a) // 64))
    sums = (np.exp(c @ b.T - half - (c**2).sum(axis=1)[:, None] / 2).sum() for c in blocks)
    return sum(sums) / (len(a) * len(b))
