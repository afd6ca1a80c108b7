"""The text below the window's picture."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phaseformer_core.robot.route_state import RouteState
from phaseformer_core.task import Task

from ..io.recorder_status import Status
from ..io.truth import Truth, tally

RECORDER_KEYS = "Space record    Enter save    Backspace discard    Delete delete last    N name"
POLICY_KEYS = "Shift+G start    P pause    Shift+R resume    Tab choose the route"
NAMING_KEYS = "Type the name of the route to record.    Enter accept    Esc cancel"


class Panel(NamedTuple):
    headlines: Sequence[tuple[str, bool]]  # each with whether it tells of recording
    phase: float | None
    message: str
    is_problem: bool
    keys: Sequence[str]
    # These are written over the picture.
    legend: Sequence[tuple[str, str]] = ()  # keys, and what they do
    joints: Sequence[tuple[str, float]] = ()
    score: str = ""  # a simulator's


def policy_headline(policy: RouteState) -> str:
    words = [f"Policy {policy.state}"]
    if policy.route and (policy.is_named or len(policy.routes) > 1):
        words.append(f"route {policy.route}")
    if policy.chosen not in ("", policy.route):
        words.append(f"next: {policy.chosen}")
    if policy.wait:
        words.append(f"waiting {math.ceil(policy.wait)} s")
    if policy.held:
        words.append("obstacle ahead")
    if policy.matched is not None:
        words.append(f"{policy.matched:.0%} of the scan fits")
    return "    ".join(words)


def recorder_headline(recorder: Status) -> str:
    named = recorder.route and recorder.state != "correcting"
    route = f"    route {recorder.route}" if named else ""
    return f"Recorder {recorder.state}    {recorder.episodes} saved{route}"


def joint_values(task: Task, state: np.ndarray) -> list[tuple[str, float]]:
    pairs = (zip(e.joints, state[task.columns(n)], strict=False) for n, e in task.entities.items())
    return [pair for each in pairs for pair in each]


def score(truth: Truth) -> str:
    words = [tally(truth.outcomes)] * bool(truth.outcomes) + ["At the goal"] * truth.on_goal
    return "    ".join(words)


def warning(refusal: str, problem: str) -> str:
    """Both, unless the refusal already tells of the problem."""
    return refusal if problem in refusal else ". ".join(filter(None, (refusal, problem)))
