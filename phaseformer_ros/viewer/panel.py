"""The text below the window's picture."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from phaseformer_core.robot.route_state import RouteState

from ..io.recorder_status import Status

RECORDER_KEYS = "Space record    Enter save    Backspace discard    Delete delete last    N name"
POLICY_KEYS = "Shift+G start    P pause    Shift+R resume    Tab choose the route"
NAMING_KEYS = "Type the name of the route to record.    Enter accept    Esc cancel"


class Panel(NamedTuple):
    headlines: Sequence[tuple[str, bool]]  # each with whether it tells of recording
    phase: float | None
    message: str
    is_problem: bool
    keys: Sequence[str]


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


def warning(refusal: str, problem: str) -> str:
    """Both, unless the refusal already tells of the problem."""
    return refusal if problem in refusal else ". ".join(filter(None, (refusal, problem)))
