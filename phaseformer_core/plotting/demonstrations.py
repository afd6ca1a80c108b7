"""A picture of demonstrations: their paths, and their spread over phase."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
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
from ..sims.scene3d import in_space, scene3d_of, traced_entity
from ..spaces.se3 import continuous
from ..task import Task
from .episodes import MOST_DRAWN, ROUTES, draw_scene, draw_scene3d

COLOURS = (*ROUTES, "#e69f00", "#cc79a7", "#8c510a", "#555555")
MOST_CHANNELS = 10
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
    channels = list(_channels(demos, task).items())[:MOST_CHANNELS]
    has_map, rows = traced_entity(task) is not None, len(channels)
    figure = Figure((12 if has_map else 7, max(5.6, 1.2 * rows)), 110, layout="constrained")
    grid = figure.add_gridspec(rows, 1 + has_map, width_ratios=[1.3, 1][not has_map :])
    if has_map:
        _draw_paths(figure.add_subplot(grid[:, 0]), demos, task, routes)
    for row, (name, values) in enumerate(channels):
        axes = figure.add_subplot(grid[row, -1])
        _draw_band(axes, values, routes)
        axes.set_ylabel(name, parse_math=False, fontsize=10 if len(name) < 13 else 8)
        axes.tick_params(labelbottom=row == rows - 1)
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


def _channels(demos: Demonstrations, task: Task) -> dict[str, np.ndarray]:
    """Each is (episodes, phases). A quaternion is one: the angle by which it has turned."""
    states, firsts = demos.states.astype(float), task.quaternion_columns
    for first in firsts:
        states[:, first : first + 4] = continuous(states[:, first : first + 4])
    states = replace(demos, states=states).over_phase(task)
    for column in task.angle_columns:
        _align_turns(states[..., column])
    channels = {}
    for column, name in enumerate(task.state_names):
        if column in firsts:
            turns = states[..., column : column + 4]
            cosines = np.abs((turns * turns[:, :1]).sum(axis=-1)) / np.linalg.norm(turns, axis=-1)
            channels[f"{name.rpartition('.')[0]} turned"] = 2 * np.arccos(cosines.clip(max=1))
        elif not any(first < column < first + 4 for first in firsts):
            channels[name] = states[..., column]
    return channels


def _align_turns(angles: np.ndarray) -> None:
    """Add whole turns to each episode, so that they meet at the phase where they agree best."""
    means = np.exp(1j * angles).mean(axis=0)
    at = np.abs(means).round(2).argmax()
    angles -= 2 * np.pi * np.round((angles[:, [at]] - np.angle(means[at])) / (2 * np.pi))


def _draw_paths(axes: Axes, demos: Demonstrations, task: Task, routes: Routes) -> None:
    scene, episodes = scene3d_of(task), [states for states, _ in demos]
    view = draw_scene3d(axes, scene, episodes[:MOST_DRAWN]) if scene else None
    paths = [view.trace(s) if view else s[:, task.columns(task.robot)][:, :2] for s in episodes]

    def spot(robot: Sequence[float]) -> Sequence[float] | np.ndarray:
        if not view:
            return robot[:2]
        if not task.robot_part.entity.space.is_spatial:  # joints have no place
            return np.full(2, np.nan)
        return view.camera.pixels(in_space(np.array(robot[:3]), task.unit))

    for route, colour in zip(range(len(routes)), cycle(COLOURS)):
        drawn = [paths[i] for i in np.flatnonzero(routes.labels == route)[:MOST_DRAWN]]
        lines = [line[:: 1 + len(line) // MOST_POINTS] for line in drawn]
        alpha = min(max(3 / len(drawn) ** 0.5, 0.15), 0.9)
        axes.add_collection(LineCollection(lines, color=colour, alpha=alpha, lw=0.8, zorder=2))
        axes.plot(*np.array([line[0] for line in drawn]).T, ".", color="black", markersize=4)
    for fork in routes.forks:
        axes.plot(*spot(fork.position), "D", color="#d1211b", markeredgecolor="white")
    for path, label in zip(paths, demos.labels, strict=True):
        if label.is_correction:
            axes.plot(*path[:: 1 + len(path) // MOST_POINTS].T, **CORRECTION)
    for wait in routes.waits:
        axes.plot(*spot(wait.position), **WAIT)
    if not view:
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
