"""Whether a policy is likely to work, and if not why, for a task that has no simulator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..response.fitting import unexplained
from ..routes.teaching import Teaching
from ..runtime.policy_file import Policy
from ..task import Task
from .aiming import BLIND, places_of_contact
from .episodes import OWN_STOPS
from .frechet import path_length
from .trials import MOST_ERROR, Trial, run_trial

FEWEST = 5  # episodes from which any can be spared
SHARE, MOST = 0.2, 8  # of the episodes that are held out
LONG = 60  # lengths (see `Scales`) of route, beyond which a network with no track forgets turns
UNEXPLAINED = 0.5  # of the motion; a robot that misses its commands by more did not follow them
#: By verdict, or for `poor` and `doubtful` by cause.
ADVICE = {
    "good": "Try it on the robot, slowly at first.",
    "retraces": f"Record {FEWEST} or more to learn how it does from new starts.",
    "unproven": "Only the robot can tell; go slowly at first.",
    "commands": "The recorded motion does not follow from the recorded commands. Check that the "
    "command topic is the one that the robot obeyed, and that nothing held the robot.",
    "far_start": "Begin every episode near the same place, or record more from outlying starts.",
    "length": "The route is too long for a policy with no track, and more episodes will not help. "
    "Use the default recipe on a task that observes only the robot, or teach shorter routes.",
    "scatter": "The episodes differ too much from each other. Drive each route in the same way "
    "every time; `phaseformer inspect` draws them.",
    "objects": "It predicts each next action, but loses its way when it steers by itself. If the "
    "objects always begin in the same place, take them out of the task.",
    "blind": "It repeats a motion, and does not go to where the object is. Use the default recipe, "
    "train in full, and record more episodes with the object in different places.",
    "fit": "It has not learnt the episodes that it was shown. Train for longer, with --steps.",
    "coverage": "It follows the episodes that it was shown, but not new ones. Record more.",
}


@dataclass(frozen=True, eq=False)
class Check:
    facts: dict[str, Any]  # ready for JSON; `summary` is the verdict in words
    trial: Trial


def choose_held_out(teaching: Teaching) -> np.ndarray:
    """A fifth of each way that has two demonstrations or more, spread over the recording.

    They are indices of `teaching.episodes`.
    """
    chosen: list[int] = []
    if (total := len(teaching.episodes)) >= FEWEST:
        for _, members in teaching.routes if teaching.is_scattered else teaching.ways:
            count = max(round(min(SHARE, MOST / total) * len(members)), len(members) > 1)
            chosen += members[
                (np.arange(count) * 2 + 1) * len(members) // (2 * count or 1)
            ].tolist()
    return np.array(sorted(chosen), int)


def check(
    policy: Policy, demos: Demonstrations, train: Callable[[Demonstrations, int], Policy]
) -> Check:
    """Judge `policy`, then a second one from `train(episodes, steps)` on episodes that it lacked.

    With none to spare, the verdict is at best `retraces`.
    """
    task = policy.description.task
    teaching = Teaching(task, demos, ahead=False)
    # A policy should take a detour that was corrected, so that is what it is held against.
    tested = others = teaching.corrected
    chosen = choose_held_out(teaching)
    held, aims = teaching.episodes[chosen], places_of_contact(teaching)
    tried = chosen if len(chosen) else np.arange(len(tested))

    def miss(trial: Trial) -> float | None:
        return aims.miss(tried, trial.runs) if aims else None

    def judge(trial: Trial) -> str:
        is_blind = (miss(trial) or 0) > BLIND
        return "poor" if is_blind else _verdict(task, trial.passed, bool(len(held)))

    opening = "Too few episodes to hold any out, so this is only a check on the training data: "
    if len(held):
        tested, others = tested.select(chosen), _without(others, chosen)
        opening = f"The policy was tried on {len(held)} of its own {len(demos)} episodes: "
    trial = own = run_trial(policy, tested, others)
    if len(held) and (all(own.passed) or (aims and judge(own) != "poor")):
        opening = f"A second policy was trained without {len(held)} of the {len(demos)} episodes: "
        steps = policy.description.recipe["training"]["steps"]
        # A brief training is enough to pass, but not to fail.
        for count in sorted({max(min(steps, 1500), steps // 4), steps}):
            trial = run_trial(train(_without(demos, held), count), tested, others)
            if judge(trial) in ("good", "unproven"):
                break
    verdict, missed = judge(trial), miss(trial)
    cause = None if verdict in ADVICE else _cause(policy, demos, trial, trial is own, missed)
    facts = _facts(task, trial, missed)
    facts["summary"] = f"Verdict: {verdict}. {opening}{facts['summary']} {ADVICE[cause or verdict]}"
    facts.update(verdict=verdict, cause=cause, held_out=(held + 1).tolist(), passed=trial.passed)
    return Check(facts, trial)


def _without(demos: Demonstrations, indices: np.ndarray) -> Demonstrations:
    return demos.select(np.delete(np.arange(len(demos)), indices))


def _verdict(task: Task, passed: list[bool], held_out: bool) -> str:
    if np.mean(passed) <= 0.5:
        return "poor"
    # Keeping near a recorded path does not show that a grasp or a push succeeds.
    if task.passive:
        return "unproven"
    if not all(passed):
        return "doubtful"
    return "good" if held_out else "retraces"


def _cause(
    policy: Policy, demos: Demonstrations, trial: Trial, was_shown: bool, miss: float | None
) -> str:
    """Why runs failed. `was_shown` says that the policy had been trained on their episodes."""
    description = policy.description
    if unexplained(description.task, demos, description.response) > UNEXPLAINED:
        return "commands"
    if "far_start" in trial.reasons:
        return "far_start"
    if miss and miss > BLIND:
        return "blind"
    length = np.median([path_length(path) for path in trial.shown])
    if length > LONG * description.envelope.length and not description.inputs.track:
        return "length"
    # A policy that keeps to its tracks has learnt all that there is to learn.
    if (trial.scattered or (was_shown and trial.kept_to_tracks)) and not description.task.passive:
        return "scatter"
    if trial.errors and max(trial.errors) <= MOST_ERROR and was_shown:
        return "objects"
    return "fit" if was_shown else "coverage"


def _facts(task: Task, trial: Trial, miss: float | None) -> dict[str, Any]:
    scale, unit = task.distance_unit
    name = "unicycle" if task.robot_part.kind.in_body_frame else "servo"
    summary = (
        f"in a fitted {name} model, {sum(trial.retraced)} of {len(trial.gaps)} runs from the "
        "recorded starts finished and kept to a recorded path. The widest gap was "
        f"{max(trial.gaps) * scale:.2f}{unit}, and {trial.allowed * scale:.2f}{unit} is allowed."
    )
    if early := [f"{count} by {why}" for why, count in trial.stops.items() if why not in OWN_STOPS]:
        summary += f" Stopped early: {', '.join(early)}."
    facts = {
        "method": name,
        "gaps": [value * scale for value in trial.gaps],
        "allowed_gap": trial.allowed * scale,
        "stops": dict(trial.stops),
    }
    if task.passive:
        facts.update(method="actions", errors=trial.errors, miss=miss)
        if trial.scattered:
            summary += " The episodes differ too much for that to count against it."
        if miss is not None:
            summary += (
                f" It missed the place of first contact by {miss:.0%} of what replaying another "
                "episode would."
            )
        summary += (
            f" Its actions on the recorded observations miss by {np.mean(trial.errors):.0%} of the "
            "commanded motion. The objects only moved as recorded, so this does not show that it "
            "completes the task."
        )
    return facts | {"summary": summary}
