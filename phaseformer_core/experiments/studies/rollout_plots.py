"""Pictures of the first seed's episodes, for every row of a study."""

from pathlib import Path

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from ...evaluation.episodes import Episode
from ...plotting.episodes import draw_episodes
from .run_grid import Run
from .seed_plot import save

GRID_COLUMNS, MARGINAL_COLUMNS = 5, 8
BINS = 60


def save_rollouts(path: Path, title: str, episodes: dict[Run, list[Episode]]) -> None:
    """The robot's paths, or where the object ended. Each case begins a new line."""
    lines: list[list[Run]] = []
    for run in episodes:
        if not lines or lines[-1][0].case != run.case or len(lines[-1]) == GRID_COLUMNS:
            lines.append([])
        lines[-1].append(run)
    columns = max(map(len, lines))
    figure = Figure((max(2.5 * columns, 7), 2.45 * len(lines) + 0.9), 110, layout="constrained")
    grid, legend = figure.add_gridspec(len(lines), columns), {}
    for index, line in enumerate(lines):
        for column, run in enumerate(line):
            axes, shown = figure.add_subplot(grid[index, column]), episodes[run]
            for handle in draw_episodes(axes, run.training.task, shown):
                legend[str(handle.get_label()).rsplit(" (", 1)[0]] = handle
            successes = sum(episode.outcome == "success" for episode in shown)
            caption = f"{run.row}\n{run.case}: {successes} of {len(shown)}"
            axes.set_title(caption, fontsize=9, parse_math=False)
    figure.legend(legend.values(), legend, loc="outside lower center", ncol=6, frameon=False)
    figure.suptitle(f"{title}: the first seed's episodes, and how many succeed", parse_math=False)
    save(figure, path)


def save_marginals(path: Path, episodes: dict[Run, list[Episode]]) -> None:
    """The density of x, y and θ at each phase, for one case, beside held-out demonstrations.

    As for MMD², a rollout that has ended stays where it is.
    """
    first = next(iter(episodes))
    assert first.held_out
    steps = np.arange(round(first.held_out.lengths.mean()))
    poses = {"demonstrations": first.held_out.over_phase(first.training.task, len(steps))}
    for run, shown in episodes.items():
        poses[run.row] = np.array([e.states.take(steps, axis=0, mode="clip") for e in shown])
        poses[run.row][..., 2] = np.unwrap(poses[run.row][..., 2])
    low, high = (limit(poses["demonstrations"], axis=(0, 1)) for limit in (np.min, np.max))
    edges = np.linspace(low - 0.15 * (high - low), high + 0.15 * (high - low), BINS + 1).T
    columns = min(len(poses), MARGINAL_COLUMNS)
    blocks = -(-len(poses) // columns)
    figure = Figure((1.75 * columns + 0.6, 4.3 * blocks + 0.6), 110, layout="constrained")
    grid = figure.add_gridspec(3 * blocks, columns)
    for index, (name, paths) in enumerate(poses.items()):
        block, column = divmod(index, columns)
        for axis, label in enumerate(("x, m", "y, m", "θ, rad")):
            axes = figure.add_subplot(grid[3 * block + axis, column])
            counts = np.array([np.histogram(at, edges[axis])[0] for at in paths[..., axis].T])
            colours, shade = "Blues" if index else "Greys", PowerNorm(0.5, 0, 0.4)
            extent = 0, 1, edges[axis, 0], edges[axis, -1]
            axes.imshow(
                counts.T / len(paths), colours, shade, aspect="auto", origin="lower", extent=extent
            )
            axes.set_xticks([0, 0.5, 1], ["0", "ρ", "1"])
            axes.tick_params(labelleft=column == 0, labelbottom=axis == 2, labelsize=8)
            axes.set_ylabel(label if column == 0 else "")
            axes.set_title(name if axis == 0 else "", fontsize=8, parse_math=False)
    figure.suptitle(f"{first.case}: marginals over phase, first seed", parse_math=False)
    save(figure, path)
