"""Episode score against the time that one decision takes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Bbox

from .seed_plot import save
from .seed_statistics import Result
from .study_file import Study

Point = tuple[float, float]  # µs, episode score

RATES = {"1 kHz": 1e6 / 1000, "60 Hz": 1e6 / 60}
LEAD, MEASURED, PUBLISHED = "#d55e00", "#0072b2", "#6b6b6b"
STYLES: dict[str, dict] = {
    "lead": {"marker": "*", "ms": 22, "color": LEAD, "mec": "white", "zorder": 5},
    "measured": {"marker": "o", "ms": 8, "color": MEASURED, "mec": "white", "zorder": 4},
    "variant": {"marker": "s", "ms": 7, "color": "#56b4e9", "mec": "white", "zorder": 4},
    "published": {"marker": "o", "ms": 8, "color": PUBLISHED, "mfc": "white", "zorder": 3},
}
# Where a label may go, in order of preference: a direction from its point.
PLACES = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (1, 1), (-1, -1), (-1, 1)]


def frontier(points: Iterable[Point]) -> list[Point]:
    """The points that no other beats on both time and score, fastest first."""
    best: list[Point] = []
    for time, score in sorted(points, key=lambda point: (point[0], -point[1])):
        if not best or score > best[-1][1]:
            best.append((time, score))
    return best


def save_pareto(path: Path, study: Study, results: list[Result]) -> None:
    """The study's `against` row leads. A row with its own `against` is drawn as a variant of it."""
    times = {r.row: r for r in results if r.measure == "decision_time"}
    pairs = {
        r.row: (times[r.row], r) for r in results if r.measure == "episode_score" and r.row in times
    }
    if not pairs:
        return
    ours = {row: (time.mean, score.mean) for row, (time, score) in pairs.items()}
    theirs = {
        r: (t.published, s.published) for r, (t, s) in pairs.items() if t.published and s.published
    }
    figure = Figure((9.6, 5.6), 150)
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0.07, 0.17, 0.91, 0.76))
    _frame(axes, study, [*ours.values(), *theirs.values()])
    legend = {"run here, at this budget (dots: seeds)": STYLES["measured"]}
    labels: list[tuple[str, Point, dict]] = []
    for row, point in ours.items():
        base = study.rows[row].against
        style = STYLES[
            "lead" if row == study.against else "variant" if base in ours else "measured"
        ]
        seeds = pairs[row][1].values
        axes.plot([point[0]] * len(seeds), seeds, ".", ms=3.5, color=style["color"], zorder=6)
        axes.plot(*point, **style)
        if base in ours:
            axes.plot(*zip(point, ours[base], strict=True), color=style["color"], lw=0.7, alpha=0.6)
            legend["the same, " + row.removeprefix(base).strip(", ")] = style
        elif row == study.against:
            labels.insert(0, (f"{row}: {point[1]:.3f} in {point[0]:,.1f} µs", point, style))
        else:
            labels.append((row, point, style))
    for row, point in theirs.items():
        axes.plot(*point, **STYLES["published"])
        labels.append((row, point, STYLES["published"]))
        legend["published, at full size"] = STYLES["published"]
    steps = np.array(
        [*frontier(ours.values()), (axes.get_xlim()[1], max(s for _, s in ours.values()))]
    )
    [line] = axes.step(*steps.T, where="post", color=LEAD, lw=1.2, alpha=0.6, label="frontier")
    _place(axes, labels, [*ours.values(), *theirs.values()])
    handles = [Line2D([], [], ls="", label=name, **style) for name, style in legend.items()]
    figure.legend(handles=[*handles, line], loc="lower center", ncol=4, frameon=False, fontsize=9)
    save(figure, path)


def _frame(axes: Axes, study: Study, points: list[Point]) -> None:
    times, scores = np.array(points).T
    axes.set_xscale("log")
    axes.set_xticks(
        10.0 ** np.arange(8), [f"{10 ** (k % 3)} {['µs', 'ms', 's'][k // 3]}" for k in range(8)]
    )
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(min(times.min(), *RATES.values()) / 3, max(times.max(), *RATES.values()) * 3)
    axes.set_ylim(max(scores.min() - 0.08, -0.03), 1.07)
    axes.set(xlabel="time for one decision (less is better)", ylabel="episode score")
    axes.set_title(study.title, loc="left", fontweight="bold", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    note: dict = {"color": PUBLISHED, "fontsize": 8, "parse_math": False}
    for name, period in RATES.items():
        axes.axvline(period, color="0.8", ls="--", lw=0.8, zorder=0)
        axes.text(period * 1.08, 0.015, name, transform=axes.get_xaxis_transform(), **note)
    for name, score in study.levels.items():
        axes.axhline(score, color="0.7", ls=":", lw=0.9, zorder=0)
        axes.text(
            0.006, score - 0.004, name, va="top", transform=axes.get_yaxis_transform(), **note
        )


def _place(axes: Axes, labels: list[tuple[str, Point, dict]], points: list[Point]) -> None:
    """Each label goes to the first place where it covers least of the markers and other labels."""
    taken = [Bbox([xy, xy]).padded(9) for xy in axes.transData.transform(points)]
    taken += [text.get_window_extent() for text in axes.texts]
    for name, point, style in labels:
        leads = style is STYLES["lead"]
        font = {"fontsize": 11, "fontweight": "bold"} if leads else {"fontsize": 8.5}
        gap = 7
        choices = [
            axes.annotate(
                *(name, point, (gap * x, gap * y)),
                textcoords="offset points",
                ha=("center", "left", "right")[x],
                va=("center", "bottom", "top")[y],
                color=style["color"],
                parse_math=False,
                bbox={"fc": "white", "ec": "none", "pad": 0, "alpha": 0.8},
                **font,
            )
            for x, y in ([(1, 1), (-1, 1)] if leads else PLACES)  # the frontier leaves it level
        ]
        best = min(choices, key=lambda text: _clash(text.get_window_extent(), taken, axes.bbox))
        taken.append(best.get_window_extent())
        for text in choices:
            if text is not best:
                text.remove()


def _clash(box: Bbox, taken: list[Bbox], frame: Bbox) -> int:
    """Pixels of `box` that are taken or outside the frame."""

    def shared(other: Bbox) -> float:
        both = Bbox.intersection(box, other)
        return both.width * both.height if both else 0.0

    return round(sum(map(shared, taken)) + shared(box) - shared(frame))
