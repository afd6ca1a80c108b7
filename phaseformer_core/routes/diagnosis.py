"""The report of `inspect`: statistics of demonstrations, and warnings about training on them."""

from typing import TypedDict

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..task import Task
from .forks import Routes

FEW = 10  # episodes
FEW_ON_ROUTE = 3
# Starts count as identical below these σ: a share of the path's length, and rad.
SAME_PLACE, SAME_HEADING = 0.002, 0.01


class RouteFacts(TypedDict):
    episodes: int
    share: float


class ForkFacts(TypedDict):
    routes: list[int]
    phase: float
    position: list[float]


class Diagnosis(TypedDict):
    """What `inspect --json` prints, in seconds and the task's units. Routes are numbered from 1."""

    task: str
    episodes: int
    steps: int
    rate: float
    seconds: dict[str, float]
    path_length: float
    start_spread: dict[str, float]
    identical_starts: bool
    routes: list[RouteFacts]
    scattered: bool
    forks: list[ForkFacts]
    constant_channels: list[str]
    notes: list[str]
    warnings: list[str]


def diagnose(demos: Demonstrations, task: Task, routes: Routes) -> Diagnosis:
    seconds = demos.lengths / demos.rate
    spread = _start_spread(demos, task)
    same = np.full(task.state_size, SAME_PLACE * routes.length)
    same[task.angle_columns] = SAME_HEADING
    names = task.state_names + task.action_names
    ranges = np.append(np.ptp(demos.states, axis=0), np.ptp(demos.actions, axis=0))
    identical = len(demos) > 1 and bool((spread <= same).all())
    return {
        "task": task.name,
        "episodes": len(demos),
        "steps": len(demos.states),
        "rate": demos.rate,
        "seconds": {
            "total": float(seconds.sum()),
            "shortest": float(seconds.min()),
            "median": float(np.median(seconds)),
            "longest": float(seconds.max()),
        },
        "path_length": routes.length,
        "start_spread": dict(zip(task.state_names, spread.tolist(), strict=True)),
        "identical_starts": identical,
        "routes": [
            {"episodes": int(count), "share": float(count / len(demos))}
            for count in np.bincount(routes.labels)
        ],
        "scattered": routes.scattered,
        "forks": [
            {"routes": [f.parent + 1, f.route + 1], "phase": f.phase, "position": list(f.position)}
            for f in routes.forks
        ],
        "constant_channels": [n for n, span in zip(names, ranges, strict=True) if span < 1e-9],
        "notes": list(demos.notes),
        "warnings": _warnings(routes, identical),
    }


def describe(facts: Diagnosis) -> str:
    """`diagnose`'s result for a terminal."""
    seconds = facts["seconds"]
    shares = ", ".join(f"{r['share']:.0%} ({r['episodes']:,})" for r in facts["routes"])
    rows = [
        ("Task", f"{facts['task']} at {facts['rate']:.3g} Hz"),
        ("Episodes", f"{facts['episodes']:,}: {facts['steps']:,} steps, {seconds['total']:,.1f} s"),
        ("Duration", "{median:.1f} s (from {shortest:.1f} to {longest:.1f})".format(**seconds)),
        ("Path length", f"{facts['path_length']:.4g}"),
        ("Start σ", ", ".join(f"{k} {v:.3g}" for k, v in facts["start_spread"].items())),
        (
            "Routes",
            "none in common: each episode goes its own way"
            if facts["scattered"]
            else f"{len(facts['routes'])}: {shares}",
        ),
    ]
    for fork in facts["forks"]:
        place = ", ".join(f"{value:.3g}" for value in fork["position"])
        which = "routes {} and {}".format(*fork["routes"])
        rows.append(("Fork", f"{which} part at phase {fork['phase']:.2f}, near ({place})"))
    if facts["constant_channels"]:
        rows.append(("Constant", ", ".join(facts["constant_channels"])))
    rows += [("Note", note) for note in facts["notes"]]
    rows += [("Warning", warning) for warning in facts["warnings"]]
    if not facts["warnings"]:
        rows.append(("Verdict", "nothing here stands in the way of training"))
    return "\n".join(f"{label:<12} {text}" for label, text in rows)


def _start_spread(demos: Demonstrations, task: Task) -> np.ndarray:
    """σ of each column over the first states; of an angle, about its circular mean."""
    starts = demos.states[demos.episode_starts].astype(float)
    headings = np.exp(1j * starts[:, task.angle_columns])
    starts[:, task.angle_columns] = np.angle(headings * headings.mean(axis=0).conj())
    return starts.std(axis=0).round(9)


def _warnings(routes: Routes, identical_starts: bool) -> list[str]:
    warnings = []
    if identical_starts and (len(routes) > 1 or routes.scattered):
        warnings.append(
            "The demonstrations branch, but all start from the same state. The policy is "
            "deterministic, so from one start it does one thing: it will always take the same "
            "route, or steer between the routes. Record again, and start each episode a little "
            f"differently (by about {0.01 * routes.length:.2g}, a hundredth of the path)."
        )
    if len(routes.labels) < FEW:
        warnings.append(
            "With so few episodes the policy can retrace them, but knows little of other "
            f"starts. Record {FEW} to 20 for each route."
        )
    else:
        for route in np.flatnonzero(np.bincount(routes.labels) < FEW_ON_ROUTE):
            episodes = " and ".join(map(str, np.flatnonzero(routes.labels == route) + 1))
            warnings.append(
                f"Route {route + 1} is taken only by episode {episodes}. If that was a slip, "
                "remove it; if not, record more like it."
            )
    return warnings
