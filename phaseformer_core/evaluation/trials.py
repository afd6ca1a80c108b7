"""One policy, tried on recorded episodes: driven in the fitted model, and shown what was seen."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..layout import as_observations
from ..runtime.controller import Controller
from ..runtime.policy_file import Policy
from ..sims.fitted_robot import FittedRobot
from .episodes import OWN_STOPS, run_episode
from .frechet import evenly, gap

# In the policy's lengths (see `Scales`): a gap this small always passes, and this large never does.
CLOSE, FAR = 0.2, 1.0
MOST_ERROR = 0.8  # of the error of standing still
OTHERS = 16  # training episodes whose spread sets the allowed gap
OUTLINE = 64  # points of a path by which it is matched with a track


@dataclass(frozen=True, eq=False)
class Trial:
    """Lists have one item for each tested episode. Distances are in the policy's units."""

    shown: list[np.ndarray]  # the recorded paths
    made: list[np.ndarray]  # the policy's
    runs: list[np.ndarray]  # the policy's whole states
    others: list[np.ndarray]  # some paths that it was trained on
    reasons: list[str]
    gaps: list[float]
    allowed: float
    scattered: bool  # whether the demonstrations lie farther apart than any gap that is allowed
    kept_to_tracks: bool  # whether every run that failed kept close to a track of the policy
    errors: list[float] = field(
        default_factory=list
    )  # of the actions, for a task with passive entities
    actions: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)  # shown, predicted

    @property
    def retraced(self) -> list[bool]:
        pairs = zip(self.reasons, self.gaps, strict=True)
        return [reason in OWN_STOPS and value <= self.allowed for reason, value in pairs]

    @property
    def passed(self) -> list[bool]:
        """Where people moved objects in many ways, predicting their actions passes too."""
        if not (self.errors and self.scattered):
            return self.retraced
        pairs = zip(self.retraced, self.errors, strict=True)
        return [retraced or error <= MOST_ERROR for retraced, error in pairs]

    @property
    def stops(self) -> Counter[str]:
        return Counter(self.reasons)


def run_trial(policy: Policy, tested: Demonstrations, kept: Demonstrations) -> Trial:
    """Drive from each tested start. The way is the policy's choice, so any tested path counts."""
    description, controller = policy.description, Controller(policy)
    task, envelope = description.task, description.envelope

    units = as_observations(task, np.array(envelope.units), 1.0)

    def path(states: np.ndarray) -> np.ndarray:
        return (states / units)[:, task.position_columns]

    robots = (
        FittedRobot(task, description.response, tested.select([index]), envelope.units)
        for index in range(len(tested))
    )
    episodes = [
        run_episode(controller, robot, route=label.route or _likest_route(controller, states))
        for robot, label, (states, _) in zip(robots, tested.labels, tested, strict=True)
    ]
    shown, made = [path(states) for states, _ in tested], [path(e.states) for e in episodes]
    sample = kept.select(np.random.default_rng(0).permutation(len(kept))[:OTHERS])
    others = [] if kept is tested else [path(states) for states, _ in sample]
    length = envelope.length
    gaps, spread = (
        [min(gap(a, b, length / 50) for b in shown) for a in paths] for paths in (made, others)
    )
    usual = 1.5 * float(np.median(spread or [0]))
    allowed = float(np.clip(usual, CLOSE * length, FAR * length))
    # The controller stops on entering the goal, where a demonstration may drive on to its middle.
    if task.goal and task.goal.entity not in task.passive:
        allowed = max(allowed, 1.5 * task.goal.tolerance)
    reasons, scattered = [episode.reason for episode in episodes], usual > FAR * length
    compared = _compare_actions(policy, tested) if task.passive else ([], [])
    tracks = [path(as_observations(task, t.states)) for t in policy.tracks if t.route]
    kept_to_tracks = all(
        any(gap(run, track, length / 50) <= CLOSE * length for track in tracks)
        for run, missed, reason in zip(made, gaps, reasons, strict=True)
        if missed > allowed or reason not in OWN_STOPS
    )
    runs = [episode.states for episode in episodes]
    return Trial(
        shown, made, runs, others, reasons, gaps, allowed, scattered, kept_to_tracks, *compared
    )


def _likest_route(controller: Controller, states: np.ndarray) -> str | None:
    """Of the routes that may be started where an episode begins, the one that is most like it.

    Ways that share a start would otherwise never be tried.
    """
    task, limit = controller.task, controller.start_limit
    shown = evenly(states[:, task.position_columns], OUTLINE)
    unlike = {
        track.route: np.abs(
            evenly(as_observations(task, track.states)[:, task.position_columns], OUTLINE) - shown
        ).max()
        for track in controller.policy.tracks
        if track.route and controller.start_distance(states[0], track.route) <= limit
    }
    return min(unlike, key=unlike.__getitem__, default=None)


def _compare_actions(
    policy: Policy, tested: Demonstrations
) -> tuple[list[float], list[tuple[np.ndarray, np.ndarray]]]:
    """Each episode's error as a share of the commanded motion, and its (shown, predicted)."""
    task, controller = policy.description.task, Controller(policy, until="time", guards=False)
    response, errors, pairs = policy.description.response, [], []
    weights = np.abs(response.gain) / np.take(
        policy.description.envelope.units, task.moved_robot_values
    )
    for (states, actions), label in zip(tested, tested.labels, strict=True):
        controller.reset(route=label.route)
        predicted = np.array([controller.step(state).action for state in states])
        still = task.is_target * (states[:, task.moved_columns] - response.offset) / response.gain
        missed, asked = ((np.abs(actions - other) * weights).sum() for other in (predicted, still))
        errors.append(float(missed / max(asked, 1e-12)))
        pairs.append((actions, predicted))
    return errors, pairs
