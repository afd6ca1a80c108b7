"""The report of `inspect`: statistics of demonstrations, and warnings about training on them."""

from typing import TypedDict

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..localisation.drift import Drift, describe_drift, drift_warnings
from ..task import Task
from .summary import Pause, Routes

# Episodes. A task that observes only the robot is averaged into tracks, which need fewer.
FEW, FEW_FOR_TRACKS = 10, 5
FEW_ON_ROUTE = 3
MOST_LINES = 12  # of one kind
# Starts count as identical below these σ: a share of the path's length, and rad.
SAME_PLACE, SAME_HEADING = 0.002, 0.01


class RouteFacts(TypedDict):
    name: str
    episodes: int
    share: float
    length: float


class PauseFacts(TypedDict):
    route: str
    phase: float
    seconds: float
    position: list[float]
    episodes: list[int]


class ForkFacts(TypedDict):
    routes: list[int]
    phase: float
    position: list[float]


class Diagnosis(TypedDict):
    """What `inspect --json` prints, in seconds and the task's units. Numbers begin at 1."""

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
    waits: list[PauseFacts]
    hesitations: list[PauseFacts]
    corrections: list[int]
    drift: Drift | None
    constant_channels: list[str]
    notes: list[str]
    warnings: list[str]


def diagnose(demos: Demonstrations, task: Task, routes: Routes) -> Diagnosis:
    seconds = demos.lengths / demos.rate
    spread = _start_spread(demos.states[demos.episode_starts[routes.labels >= 0]], task)
    same = np.full(task.state_size, SAME_PLACE * routes.length)
    same[task.angle_columns] = SAME_HEADING
    names = task.state_names + task.action_names
    ranges = np.append(np.ptp(demos.states, axis=0), np.ptp(demos.actions, axis=0))
    identical = bool(routes.counts.sum() > 1) and bool((spread <= same).all())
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
            {
                "name": name,
                "episodes": int(routes.counts[number]),
                "share": float(routes.shares[number]),
                "length": float(np.median(routes.lengths[routes.labels == number])),
            }
            for number, name in enumerate(routes.names)
        ],
        "scattered": routes.scattered,
        "forks": [
            {"routes": [f.parent + 1, f.route + 1], "phase": f.phase, "position": list(f.position)}
            for f in routes.forks
        ],
        "waits": [_pause_facts(pause, routes) for pause in routes.waits],
        "hesitations": [_pause_facts(pause, routes) for pause in routes.hesitations],
        "corrections": [n for n, label in enumerate(demos.labels, 1) if label.is_correction],
        "drift": demos.drift,
        "constant_channels": [n for n, span in zip(names, ranges, strict=True) if span < 1e-9],
        "notes": list(demos.notes),
        "warnings": [
            *routes.notes,
            *drift_warnings(demos.drift),
            *_warnings(demos, task, routes, identical),
        ],
    }


def describe(facts: Diagnosis) -> str:
    """`diagnose`'s result for a terminal."""
    seconds = facts["seconds"]
    rows = [
        ("Task", f"{facts['task']} at {facts['rate']:.3g} Hz"),
        ("Episodes", f"{facts['episodes']:,}: {facts['steps']:,} steps, {seconds['total']:,.1f} s"),
        ("Duration", "{median:.1f} s (from {shortest:.1f} to {longest:.1f})".format(**seconds)),
        ("Path length", f"{facts['path_length']:.4g}"),
        ("Start σ", ", ".join(f"{k} {v:.3g}" for k, v in facts["start_spread"].items())),
        *_route_rows(facts),
        *_listed("Wait", [_describe_wait(wait) for wait in facts["waits"]]),
        *_listed("Hesitation", [_describe_hesitation(pause) for pause in facts["hesitations"]]),
    ]
    if facts["corrections"]:
        rows.append(("Corrections", "episodes " + ", ".join(map(str, facts["corrections"]))))
    if facts["drift"]:
        rows.append(("Drift", describe_drift(facts["drift"])))
    if facts["constant_channels"]:
        rows.append(("Constant", ", ".join(facts["constant_channels"])))
    rows += [("Note", note) for note in facts["notes"]]
    rows += [("Warning", warning) for warning in facts["warnings"]]
    if not facts["warnings"]:
        rows.append(("Verdict", "nothing here stands in the way of training"))
    return "\n".join(f"{label:<12} {text}" for label, text in rows)


def _pause_facts(pause: Pause, routes: Routes) -> PauseFacts:
    return {
        "route": routes.names[pause.route],
        "phase": pause.phase,
        "seconds": pause.seconds,
        "position": list(pause.position),
        "episodes": [episode + 1 for episode in pause.episodes],
    }


def _listed(label: str, lines: list[str]) -> list[tuple[str, str]]:
    more = [f"and {len(lines) - MOST_LINES:,} more; --json lists all"] * (len(lines) > MOST_LINES)
    return [(label, line) for line in lines[:MOST_LINES] + more]


def _near(position: list[float]) -> str:
    return f"near ({', '.join(f'{round(value, 2) + 0.0:g}' for value in position)})"


def _route_rows(facts: Diagnosis) -> list[tuple[str, str]]:
    names = [route["name"] for route in facts["routes"]]
    count = "none in common: each episode goes its own way" if facts["scattered"] else len(names)
    routes = [
        "{name}: {share:.0%} of the episodes ({episodes:,}), {length:.4g} long".format(**route)
        for route in facts["routes"]
        if names != ["1"]
    ]
    forks = [
        "routes {} and {} part at phase ".format(*(names[number - 1] for number in fork["routes"]))
        + f"{fork['phase']:.2f}, {_near(fork['position'])}"
        for fork in facts["forks"]
    ]
    return [("Routes", str(count)), *_listed("Route", routes), *_listed("Fork", forks)]


def _describe_wait(wait: PauseFacts) -> str:
    where = f"{_near(wait['position'])} on route {wait['route']}"
    return f"{wait['seconds']:.1f} s {where}, in {len(wait['episodes'])} of the episodes"


def _describe_hesitation(pause: PauseFacts) -> str:
    where = f"{_near(pause['position'])} in episode {pause['episodes'][0]}"
    return f"{pause['seconds']:.1f} s {where}: dropped"


def _start_spread(starts: np.ndarray, task: Task) -> np.ndarray:
    """σ of each column over the first states; of an angle, about its circular mean."""
    starts = starts.astype(float)
    headings = np.exp(1j * starts[:, task.angle_columns])
    starts[:, task.angle_columns] = np.angle(headings * headings.mean(axis=0).conj())
    return starts.std(axis=0).round(9)


def _warnings(demos: Demonstrations, task: Task, routes: Routes, same_starts: bool) -> list[str]:
    warnings, given = [], {label.route for label in demos.labels}
    if same_starts and (len(routes) > len(given) or routes.scattered):
        warnings.append(
            "The demonstrations branch, but all start from the same state. The policy is "
            "deterministic, so from one start it always takes the same way. Choose a route by its "
            "name or number when you run it, or start each episode a little differently (by about "
            f"{0.01 * routes.length:.2g}, a hundredth of the path)."
        )
    if routes.scattered and task.is_wheeled and not task.passive:
        warnings.append(
            "Most episodes go a way of their own, so each is followed by itself, with its "
            "hesitations. If they show one route, their poses drift or are not in one frame: "
            "record with a laser, or begin every drive on the mark."
            + " Or they differ by more than the task's `tolerance` allows."
            * bool(task.tolerance)
        )
    if routes.waits and task.passive:
        warnings.append(
            f"The waits will not be kept, since the task also observes {', '.join(task.passive)}. "
            "If the robot need not react to that, take it out of the task."
        )
    if routes.counts.sum() < (enough := FEW if task.passive else FEW_FOR_TRACKS):
        warnings.append(
            "With so few episodes the policy can retrace them, but knows little of other "
            f"starts. Record {enough} or more for each route."
        )
        return warnings
    rare = np.flatnonzero(routes.counts < FEW_ON_ROUTE)
    for route in rare[:MOST_LINES]:
        name = routes.names[route]
        episodes = " and ".join(map(str, np.flatnonzero(routes.labels == route) + 1))
        if name not in given or routes.names.count(name) > 1:
            warnings.append(
                f"{'A way of route' if name in given else 'Route'} {name} is taken only by episode "
                f"{episodes}. If that was a slip, remove it; if not, record more like it."
            )
    return warnings
