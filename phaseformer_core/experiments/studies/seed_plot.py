"""Each measure of a study, with a dot for each seed."""

import math
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...files import replacing
from .measures import MEASURES
from .seed_statistics import Result

OURS, PUBLISHED = "#0072b2", "#d55e00"
MOST_COLUMNS = 4
SEED: dict = {"marker": "o", "color": OURS, "alpha": 0.6, "markersize": 5, "markeredgewidth": 0}
MEAN: dict = {"marker": "|", "color": "black", "markersize": 13, "markeredgewidth": 1.5}
PAPER: dict = {"marker": "D", "color": PUBLISHED, "markerfacecolor": "none", "markersize": 6}


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial)


def save_seeds(path: Path, title: str, results: list[Result]) -> None:
    """A panel for each case and measure, or for each measure if there is only one row."""
    one_row = len({result.row for result in results}) == 1
    panels: dict[tuple[str, str], dict[str, Result]] = {}
    for result in results:
        case, label = ("", result.case) if one_row else (result.case, result.row)
        panels.setdefault((case, result.measure), {})[label] = result
    lines: list[list[tuple[str, str]]] = []
    for key in panels:
        if not lines or lines[-1][0][0] != key[0] or len(lines[-1]) == MOST_COLUMNS:
            lines.append([])
        lines[-1].append(key)
    labels = [list(dict.fromkeys(name for key in line for name in panels[key])) for line in lines]
    heights = [1 + 0.24 * len(names) for names in labels]
    columns = max(map(len, lines))
    figure = Figure((2.6 + 2.9 * columns, sum(heights) + 0.7), 110, layout="constrained")
    grid = figure.add_gridspec(len(lines), columns, height_ratios=heights)
    for index, (line, names) in enumerate(zip(lines, labels, strict=True)):
        for column, (case, measure) in enumerate(line):
            axes = figure.add_subplot(grid[index, column])
            _draw_dots(axes, names, panels[case, measure])
            axes.set_yticks(range(len(names)), names, parse_math=False)
            axes.tick_params(labelleft=column == 0)
            axes.set_xlabel(textwrap.fill(MEASURES[measure].label, 32))
            if column == 0:
                axes.set_title(case, loc="left", fontweight="bold", fontsize=10, parse_math=False)
    styles: dict[str, dict] = {"seed": SEED, "mean": MEAN}
    if any(result.published is not None for result in results):
        styles["published"] = PAPER
    handles = [Line2D([], [], ls="", label=name, **style) for name, style in styles.items()]
    figure.legend(handles=handles, loc="outside lower center", ncol=3, frameon=False)
    figure.suptitle(title, parse_math=False)
    save(figure, path)


def _draw_dots(axes: Axes, names: list[str], results: dict[str, Result]) -> None:
    for name, result in results.items():
        height, count = names.index(name), len(result.values)
        offsets = np.linspace(-0.2, 0.2, count) * (count > 1)
        axes.plot(result.values, height + offsets, ls="", **SEED)
        axes.plot(result.mean, height, **MEAN)
        axes.plot(math.nan if result.published is None else result.published, height, **PAPER)
    if result.measure.endswith("_time"):
        axes.set_xscale("log")
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="y", color="0.92")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
