"""A picture of demonstrations: their paths, and their spread over phase."""

import warnings
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..datasets.demonstrations import Demonstrations
from ..files import replacing
from ..routes.summary import Routes
from ..task import Task
from .episodes import MOST_DRAWN, ROUTES, draw_scene

COLOURS = (*ROUTES, "#e69f00", "#cc79a7", "#8c510a", "#555555")
MOST_CHANNELS = 8
MOST_POINTS = 2000  # of one drawn path
WAIT: dict[str, Any] = {
    "marker": "o",
    "ms": 9,
    "mfc": "none",
    "mec": "black",
    "ls": "",
    "zorder": 3,
}
CORRECTION: dict[str, Any] = {"color": "black", "ls": "--", "lw": 1.5, "zorder": 3}


def save_spread(path: Path, demos: Demonstrations, task: Task, routes: Routes) -> None:
    """Paths by route beside each state column's median and 10 to 90% band. Joints have no map."""
    names = task.state_names[:MOST_CHANNELS]
    has_map = task.entities[task.robot].space.is_spatial
    figure = Figure((12 if has_map else 7, max(5.6, 1.2 * len(names))), 110, layout="constrained")
    grid = figure.add_gridspec(len(names), 1 + has_map, width_ratios=[1.3, 1][not has_map :])
    if has_map:
        _draw_paths(figure.add_subplot(grid[:, 0]), demos, task, routes)
    states = demos.over_phase(task)
    for column in task.angle_columns:
        _align_turns(states[..., column])
    for column, name in enumerate(names):
        axes = figure.add_subplot(grid[column, -1])
        _draw_band(axes, states[..., column], routes)
        axes.set_ylabel(name, parse_math=False)
        axes.tick_params(labelbottom=column == len(names) - 1)
    axes.set_xlabel("phase (line: median; band: 10 to 90% of episodes)")
    count = f"{len(demos):,} episode{'s' * (len(demos) > 1)}"
    figure.suptitle(f"{task.name}: {count}", parse_math=False)
    handles = _legend(routes, has_map, any(label.is_correction for label in demos.labels))
    for text in figure.legend(handles=handles, loc="lower left", ncol=6, frameon=False).get_texts():
        text.set_parse_math(False)
    figure.get_layout_engine().set(rect=(0, 0.05, 1, 0.95))  # type: ignore[union-attr, call-arg]
    with replacing(path) as partial, warnings.catch_warnings():
        # The font may lack the letters of a route's name. The report gives the names in this order.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(partial)


def _align_turns(angles: np.ndarray) -> None:
    """Add whole turns to each episode, so that they meet at the phase where they agree best."""
    means = np.exp(1j * angles).mean(axis=0)
    at = np.abs(means).round(2).argmax()
    angles -= 2 * np.pi * np.round((angles[:, [at]] - np.angle(means[at])) / (2 * np.pi))


def _draw_paths(axes: Axes, demos: Demonstrations, task: Task, routes: Routes) -> None:
    paths = [states[:, task.columns(task.robot)][:, :2] for states, _ in demos]
    for route, colour in zip(range(len(routes)), cycle(COLOURS)):
        drawn = [paths[i] for i in np.flatnonzero(routes.labels == route)[:MOST_DRAWN]]
        lines = [line[:: 1 + len(line) // MOST_POINTS] for line in drawn]
        alpha = min(max(3 / len(drawn) ** 0.5, 0.15), 0.9)
        axes.add_collection(LineCollection(lines, color=colour, alpha=alpha, lw=0.8, zorder=2))
        axes.plot(*np.array([line[0] for line in drawn]).T, ".", color="black", markersize=4)
    for fork in routes.forks:
        axes.plot(*fork.position[:2], "D", color="#d1211b", markeredgecolor="white")
    for path, label in zip(paths, demos.labels, strict=True):
        if label.is_correction:
            axes.plot(*path[:: 1 + len(path) // MOST_POINTS].T, **CORRECTION)
    for wait in routes.waits:
        axes.plot(*wait.position[:2], **WAIT)
    draw_scene(axes, task)


def _draw_band(axes: Axes, values: np.ndarray, routes: Routes) -> None:
    phases = np.linspace(0, 1, values.shape[1])
    for route, colour in zip(range(len(routes)), cycle(COLOURS)):
        low, median, high = np.percentile(values[routes.labels == route], [10, 50, 90], axis=0)
        axes.fill_between(phases, low, high, color=colour, alpha=0.25, linewidth=0)
        axes.plot(phases, median, color=colour)
    for fork in routes.forks:
        axes.axvline(fork.phase, color="#d1211b", linestyle=":")
    axes.set_xlim(0, 1)
    axes.spines[["top", "right"]].set_visible(False)


def _legend(routes: Routes, has_map: bool, has_corrections: bool) -> list[Line2D]:
    legend = [
        Line2D([], [], color=colour, label=f"route {name} ({share:.0%})")
        for name, share, colour in zip(routes.names, routes.shares, COLOURS, strict=False)
        if 1 < len(routes) <= len(COLOURS)
    ]
    if routes.forks:
        legend.append(Line2D([], [], color="#d1211b", marker="D", linestyle=":", label="fork"))
    if has_map and routes.waits:
        legend.append(Line2D([], [], label="wait", **WAIT))
    if has_map and has_corrections:
        legend.append(Line2D([], [], label="correction", **CORRECTION))
    if has_map:
        legend.append(Line2D([], [], color="black", marker=".", linestyle="", label="start"))
    return legend
