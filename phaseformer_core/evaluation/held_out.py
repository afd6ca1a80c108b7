"""Whether a policy is likely to work, for a task that has no simulator."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..demos.demonstrations import Demonstrations
from ..demos.routes import find_routes, positions
from ..runtime.controller import Controller
from ..runtime.policy import Policy
from ..sims.navigation import Unicycle
from ..sims.servo import Follower
from ..task import Task
from .episodes import OWN_STOPS, run_episode
from .paths import POINTS, gap

FEWEST = 5  # episodes from which any can be spared
SHARE, MOST = 0.2, 8  # of the episodes that are held out
# As shares of a path's extent: a gap this small always passes, and this large never does.
CLOSE, FAR = 0.05, 0.25
MOST_ERROR = 0.8  # of the error of standing still
ADVICE = {
    "good": "Try it on the robot, slowly at first.",
    "retraces": f"Record {FEWEST} or more to learn how it does from new starts.",
    "unproven": "Only the robot can tell; go slowly at first.",
    "doubtful": "Record more episodes, and drive each route in the same way every time.",
    "poor": "See what `phaseformer inspect` says, and record more episodes.",
}


@dataclass(frozen=True, eq=False)
class Check:
    facts: dict[str, Any]  # ready for JSON; `summary` is the verdict in words
    shown: list[np.ndarray]  # the demonstrated paths or actions that were compared with
    made: list[np.ndarray]  # the policy's, one for each
    passed: list[bool]
    others: list[np.ndarray]  # some paths that it was trained on


def check_steps(steps: int) -> int:
    """How long the second training is, where the first took `steps`."""
    return max(min(steps, 1500), steps // 4)


def choose_held_out(demos: Demonstrations, task: Task) -> np.ndarray:
    """A fifth of each route that has two episodes or more, spread over the recording."""
    chosen: list[int] = []
    if len(demos) >= FEWEST:
        labels, share = find_routes(demos, task).labels, min(SHARE, MOST / len(demos))
        for route in np.flatnonzero(np.bincount(labels) > 1):
            members = np.flatnonzero(labels == route)
            count = max(round(share * len(members)), 1)
            chosen += members[
                ((np.arange(count) + 0.5) * len(members) / count).astype(int)
            ].tolist()
    return np.array(sorted(chosen), int)


def check(
    policy: Policy, demos: Demonstrations, train: Callable[[Demonstrations], Policy]
) -> Check:
    """Judge a second policy, from `train`, on episodes that it was not given.

    With none to spare, `policy` itself is judged on its own training episodes, and at best the
    verdict is `retraces`.
    """
    task = policy.description.task
    held = choose_held_out(demos, task)
    tested, kept = demos, demos
    opening = "Too few episodes to hold any out, so this is only a check on the training data: "
    if len(held):
        tested, kept = demos.select(held), demos.select(np.delete(np.arange(len(demos)), held))
        policy = train(kept)
        opening = f"A second policy was trained without {len(held)} of the {len(demos)} episodes: "
    measure = _compare_actions if task.has_objects else _roll_out
    result = measure(policy, tested, kept)
    facts, verdict = result.facts, _verdict(task, result.passed, bool(len(held)))
    closing = ADVICE[verdict]
    if "far_start" in facts.get("stops", ()):
        closing = "Begin every episode near the same place, or record more from outlying starts."
    facts["summary"] = f"Verdict: {verdict}. {opening}{facts['summary']} {closing}"
    facts.update(verdict=verdict, held_out=(held + 1).tolist(), passed=result.passed)
    return result


def _verdict(task: Task, passed: list[bool], held_out: bool) -> str:
    if np.mean(passed) <= 0.5:
        return "poor"
    # Carrying on as before predicts the next action well, so a small error can prove nothing.
    if task.has_objects:
        return "unproven"
    if not all(passed):
        return "doubtful"
    return "good" if held_out else "retraces"


def _roll_out(policy: Policy, tested: Demonstrations, kept: Demonstrations) -> Check:
    """From each tested start. Which route to take is the policy's choice, so any path counts."""
    task, controller = policy.description.task, Controller(policy)
    is_twist = task.action.kind == "twist"
    model = Unicycle(task) if is_twist else Follower(task, kept)
    episodes = []
    for start in tested.states[tested.episode_starts]:
        model.place(start)
        episodes.append(run_episode(controller, model))
    shown = [positions(states, task) for states, _ in tested]
    made = [positions(episode.states, task) for episode in episodes]
    sample = kept.select(np.random.default_rng(0).permutation(len(kept))[: 2 * MOST])
    others = [] if kept is tested else [positions(states, task) for states, _ in sample]
    gaps, spread = ([min(gap(a, b) for b in shown) for a in paths] for paths in (made, others))
    allowed = _allowance(task, shown, spread)
    stops = Counter(episode.reason for episode in episodes)
    passed = [e.reason in OWN_STOPS and g <= allowed for e, g in zip(episodes, gaps, strict=True)]
    scale, unit = (1.0, "") if task.entities[task.robot].kind == "vector" else (task.unit, " m")
    name = "unicycle" if is_twist else "servo"
    summary = (
        f"in a {name} model, {sum(passed)} of {len(passed)} runs from the recorded starts finished "
        f"and kept to a recorded path. The widest gap was {max(gaps) * scale:.2f}{unit}, and "
        f"{allowed * scale:.2f}{unit} is allowed."
    )
    if early := [f"{count} by {why}" for why, count in stops.items() if why not in OWN_STOPS]:
        summary += f" Stopped early: {', '.join(early)}."
    facts = {
        "method": name,
        "gaps": [value * scale for value in gaps],
        "allowed_gap": allowed * scale,
        "stops": dict(stops),
        "summary": summary,
    }
    return Check(facts, shown, made, passed, others)


def _allowance(task: Task, shown: list[np.ndarray], spread: list[float]) -> float:
    """Half as much again as the demonstrations lie from the tested ones, within bounds."""
    extent = np.median([np.linalg.norm(np.ptp(path, axis=0)) for path in shown])
    longest = max(np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in shown)
    allowed = np.clip(1.5 * np.median(spread or [0]), CLOSE * extent, FAR * extent)
    # The controller stops on entering the goal, where a demonstration may drive on to its middle.
    short = 1.5 * task.goal.tolerance if task.goal else 0
    return float(max(allowed, short) + longest / POINTS / 2)


def _compare_actions(policy: Policy, tested: Demonstrations, _: Demonstrations) -> Check:
    """Nothing models the objects, so the policy is shown the recorded observations."""
    task, controller = policy.description.task, Controller(policy, until="time", guards=False)
    shown, made, errors = [], [], []
    for states, actions in tested:
        controller.reset()
        predicted = np.array([controller.step(state).action for state in states])
        still = states[:, task.columns(task.robot)] if task.action.kind == "position" else 0
        shown.append(actions)
        made.append(predicted)
        errors.append(np.abs(predicted - actions).sum() / max(np.abs(actions - still).sum(), 1e-12))
    passed = [bool(error <= MOST_ERROR) for error in errors]
    summary = (
        f"its actions on the recorded observations miss by {np.mean(errors):.0%} of the commanded "
        f"motion, and by under {MOST_ERROR:.0%} in {sum(passed)} of {len(passed)} episodes. "
        "Nothing models the objects, so this does not show that it completes the task."
    )
    facts = {"method": "actions", "errors": list(map(float, errors)), "summary": summary}
    return Check(facts, shown, made, passed, [])
