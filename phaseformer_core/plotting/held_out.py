"""The picture of a held-out check."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..evaluation.frechet import evenly
from ..evaluation.held_out import Check
from ..files import replacing
from ..task import Task
from .episodes import FAILURES, ROUTES, draw_scene

Style = dict[str, Any]  # Matplotlib's keyword arguments

TRAINED: Style = {"color": "#c9ccd1", "linewidth": 1}
SHOWN: Style = {"color": "black", "linewidth": 1, "linestyle": "--"}
MADE: dict[bool, Style] = {True: {"color": ROUTES[0]}, False: {"color": FAILURES["collision"]}}


def save_check(path: Path, task: Task, check: Check) -> None:
    """Paths from above, or else one panel for each joint or action."""
    figure = Figure((8, 6.4), dpi=110, layout="constrained")
    trial = check.trial
    made = [(line, MADE[passed]) for line, passed in zip(trial.made, trial.passed, strict=True)]
    lines = [(line, TRAINED) for line in trial.others] + [(line, SHOWN) for line in trial.shown]
    if task.passive:
        worst = int(np.argmax(trial.errors))
        pair = zip(trial.actions[worst], (SHOWN, MADE[trial.passed[worst]]), strict=True)
        _draw_columns(figure, task, list(pair), "share of the worst episode")
    elif len(task.parts) > 1 or task.robot_part.entity.space.lengths != 2:
        even = [(evenly(line), style) for line, style in lines + made]
        _draw_columns(figure, task, even, "share of the path")
    else:
        axes = figure.subplots()
        for line, style in lines + made:
            axes.plot(*line.T, **style)
            axes.plot(*line[0], "o", color=style["color"], markersize=3)
        draw_scene(axes, task)
        axes.set_adjustable("datalim")
    held = bool(check.facts["held_out"])
    legend: dict[str, Style] = {"held out" if held else "trained on": SHOWN}
    legend |= {"policy, passed": MADE[True], "policy, failed": MADE[False]}
    legend |= {"trained on": TRAINED} if trial.others and not task.passive else {}
    handles = [Line2D([], [], label=label, **style) for label, style in legend.items()]
    figure.legend(handles=handles, loc="outside lower center", ncol=4, frameon=False)
    subject = "held-out check" if held else "check on the training data"
    figure.suptitle(f"{task.name}, {subject}: {check.facts['verdict']}", parse_math=False)
    with replacing(path) as partial:
        figure.savefig(partial)


def _draw_columns(
    figure: Figure, task: Task, lines: list[tuple[np.ndarray, Style]], label: str
) -> None:
    names = task.action_names if task.passive else np.take(task.state_names, task.position_columns)
    columns = math.ceil(math.sqrt(len(names) / 2))
    for index, name in enumerate(names):
        axes = figure.add_subplot(math.ceil(len(names) / columns), columns, index + 1)
        axes.set_title(name, fontsize=9, parse_math=False)
        for line, style in lines:
            axes.plot(np.linspace(0, 1, len(line)), line[:, index], **style)
        if index >= len(names) - columns:
            axes.set_xlabel(label)
