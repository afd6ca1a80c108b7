"""The whole control step beside its networks alone in other runtimes, in one run."""

from typing import Any

from ...runtime.controller import Controller
from .other_runtimes import peer_calls
from .stopwatch import call_lap, controller_lap, race

OURS = "Controller.step"


def compare(controller: Controller, seconds: float, compile_too: bool) -> dict[str, Any]:
    """Microseconds by runtime. A baseline runs through torch itself, and has no peers."""
    laps, parameters = {OURS: controller_lap(controller)}, None
    if controller.policy.description.network:
        calls, parameters = peer_calls(controller.policy, compile_too)
        laps |= {name: call_lap(call) for name, call in calls.items()}
    timings = {name: timing._asdict() for name, timing in race(laps, seconds).items()}
    return {"parameters": parameters, "microseconds": timings}


def describe(comparison: dict[str, Any]) -> str:
    timings = comparison["microseconds"]
    lines = [f"{'µs, one thread':34}{'median':>9}{'p99':>9}{'ratio':>8}"]
    for name, timing in timings.items():
        label = f"{name} ({'whole step' if name == OURS else 'networks only'})"
        ratio = timing["median"] / timings[OURS]["median"]
        lines.append(f"{label:34}{timing['median']:9.1f}{timing['p99']:9.1f}{ratio:7.1f}×")
    return "\n".join(lines)
