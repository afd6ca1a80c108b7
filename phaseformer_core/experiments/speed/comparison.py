"""The whole control step beside its networks alone in other runtimes, in one run."""

from typing import Any

from ...runtime.controller import Controller
from .other_runtimes import other_runtime_calls
from .stopwatch import call_timer, controller_timer, time_interleaved

OURS = "Controller.step"


def compare(controller: Controller, seconds: float, compile_too: bool) -> dict[str, Any]:
    """Microseconds by runtime. A baseline runs through torch itself, and is timed alone."""
    timers, parameters = {OURS: controller_timer(controller)}, None
    if controller.policy.description.network:
        calls, parameters = other_runtime_calls(controller.policy, compile_too)
        timers |= {name: call_timer(call) for name, call in calls.items()}
    timings = {name: timing._asdict() for name, timing in time_interleaved(timers, seconds).items()}
    return {"parameters": parameters, "microseconds": timings}


def describe(comparison: dict[str, Any]) -> str:
    timings = comparison["microseconds"]
    lines = [f"{'µs, one thread':34}{'median':>9}{'p99':>9}{'ratio':>8}"]
    for name, timing in timings.items():
        label = f"{name} ({'whole step' if name == OURS else 'networks only'})"
        ratio = timing["median"] / timings[OURS]["median"]
        lines.append(f"{label:34}{timing['median']:9.1f}{timing['p99']:9.1f}{ratio:7.1f}×")
    return "\n".join(lines)
