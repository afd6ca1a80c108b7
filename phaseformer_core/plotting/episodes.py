"""Pictures of episodes. They are drawn off screen, so they need no display."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from ..evaluation.episodes import Episode
from ..files import replacing
from ..sims.base import make_simulator, scene_of
from ..sims.scene import Scene, Shape
from ..sims.scene3d import Scene3D, scene3d_of, traced_entity
from ..task import Task
from .animation3d import Film
from .view3d import View3D

ROLES = {"obstacle": "#b9bec6", "goal": "#bfe6c4", "object": "#6b7a8c", "robot": "#0072b2"}
ROLES |= {"walkway": "#f7dce8", "person": "#b0407a"}
ROUTES = ("#0072b2", "#5d3a9b", "#56b4e9", "#009e73")  # cool for success, warm for failure
FAILURES = defaultdict(lambda: "#cc79a7", collision="#d1211b", missed="#e69f00", timeout="#8c510a")
MOST_DRAWN = 512  # episodes of one colour; more would only blot it
MOST_FRAMES = 320
# In 3-D the file grows quickly, so only an episode of few frames gets more than the lower rate.
FRAME_RATES, FEW_FRAMES = (10, 25), 50


def is_best_animated(task: Task, episode: Episode) -> bool:
    """Whether there are objects, people or a third dimension, which paths show poorly."""
    return shows_objects(task) or episode.people is not None or scene3d_of(task) is not None


def shows_objects(task: Task) -> bool:
    """Whether the task has objects with a shape."""
    return any(task.entities[name].space.is_spatial for name in task.passive)


def draw_scene(axes: Axes, task: Task) -> Scene:
    """The shapes that never move, to scale and with y upwards."""
    scene = scene_of(task)
    _draw_shapes(axes, scene.fixed_shapes())
    axes.set_aspect("equal")
    if limits := scene.bounds:
        axes.update_datalim([limits[::2], limits[1::2]])
        axes.margins(0)
        axes.set_axis_off()
    axes.autoscale_view()
    return scene


def draw_scene3d(axes: Axes, scene: Scene3D, paths: Sequence[np.ndarray]) -> View3D:
    """The world as the first of these episodes' states begin, in a view that holds them all.

    The axes are then in the view's pixels.
    """
    view, first = View3D(scene, np.vstack(paths), (800, 660)), paths[0][0]
    axes.imshow(view.picture(first, smoothing=2))
    for name, (x, y) in view.labels(first).items():
        axes.text(x, y, name, verticalalignment="center", parse_math=False)
    if traced := traced_entity(scene.task):
        axes.text(12, 12, f"paths of {traced}", verticalalignment="top", parse_math=False)
    axes.set_autoscale_on(False)
    axes.set_axis_off()
    return view


def draw_episodes(axes: Axes, task: Task, episodes: Sequence[Episode]) -> list[Line2D]:
    """Draw episodes in the colours of their routes and outcomes, and return a legend.

    It shows where the objects ended, and the robot's paths unless objects on a table are the
    subject. With nothing to see from above, it shows the joints over time. People are where
    they began the first episode. In 3-D it shows the paths of the `traced_entity`.
    """
    has_map = shows_objects(task) or task.entities[task.robot].space.is_spatial
    world = scene3d_of(task) if has_map and episodes else None
    view = draw_scene3d(axes, world, [e.states for e in episodes[:MOST_DRAWN]]) if world else None
    scene = draw_scene(axes, task) if has_map and not view else None
    if not has_map:
        axes.set(xlabel="seconds", ylabel="joint positions")
    if scene and episodes and episodes[0].people is not None:
        first = scene.moving_shapes(episodes[0].states[0], episodes[0].people[0])
        _draw_shapes(axes, [shape for shape in first if shape.role == "person"])
    legend = []
    for (failed, label, colour), group in sorted(_groups(task, episodes).items()):
        drawn = group[:MOST_DRAWN]
        alpha = min(max(4 / len(drawn) ** 0.5, 0.2), 0.9)
        lines = []
        if scene and shows_objects(task):
            shapes = [s for e in drawn for s in scene.moving_shapes(e.states[-1])]
            lines = [np.vstack([s.outline, s.outline[0]]) for s in shapes if s.role == "object"]
        if not (lines and scene and scene.bounds):
            paths = [line for e in drawn for line in _robot_lines(task, e.states, view)]
            lines, ends = lines + paths, np.array([path[-1] for path in paths]).T
            axes.plot(*ends, "x" if failed else ".", color=colour, markersize=5 if failed else 2)
        axes.add_collection(LineCollection(lines, color=colour, alpha=alpha, linewidth=0.7))
        legend.append(Line2D([], [], color=colour, label=f"{label} ({len(group):,})"))
    axes.autoscale_view()
    return legend


def save_picture(path: Path, task: Task, episodes: Sequence[Episode], title: str) -> None:
    """`draw_episodes` as a file, in the format of its suffix."""
    figure = Figure((7, 6.4), dpi=120)
    axes = figure.add_axes((0.02, 0.1, 0.96, 0.83))
    legend = draw_episodes(axes, task, episodes)
    if axes.axison:  # its labels need room
        axes.set_position((0.12, 0.17, 0.84, 0.76))
    figure.suptitle(title, parse_math=False)
    figure.legend(handles=legend, loc="lower center", ncol=3, frameon=False)
    with replacing(path) as partial:
        figure.savefig(partial)


def save_animation(path: Path, task: Task, episodes: Sequence[Episode]) -> None:
    """A GIF of the best, the median and the worst episode, side by side and in real time."""
    ranked = sorted(episodes, key=_rank)
    picks = {"best": ranked[0], "median": ranked[len(ranked) // 2], "worst": ranked[-1]}
    shown = {
        f"{name} (seed {each.seed})\n{each.outcome}, {each.driven / task.rate:.1f} s": each
        for name, each in picks.items()
    }
    longest = max(len(episode.states) for episode in shown.values())
    stride = -(-longest // MOST_FRAMES)
    draw: Callable[[int], Image.Image]
    if scene := scene3d_of(task):
        slowest, fastest = (math.ceil(task.rate / rate) for rate in FRAME_RATES)
        stride = max(stride, fastest, min(slowest, longest // FEW_FRAMES))
        draw = Film(scene, {title: episode.states for title, episode in shown.items()}).frame
    else:
        draw = _film_from_above(task, shown)
    # One palette for all frames is quicker, and does not flicker.
    palette = draw(0).quantize(32, Image.Quantize.FASTOCTREE) if scene else draw(0).quantize(64)
    first, *rest = (
        draw(step).quantize(palette=palette, dither=Image.Dither.NONE)
        for step in range(0, longest + stride - 1, stride)
    )
    pace = 1000 * stride / task.rate  # ms a frame
    with replacing(path) as partial:
        first.save(
            partial, save_all=True, append_images=rest, duration=pace, loop=0, optimize=bool(scene)
        )


def _film_from_above(task: Task, shown: Mapping[str, Episode]) -> Callable[[int], Image.Image]:
    """A function that draws a step of episodes, side by side under their titles."""
    figure = Figure((7.8, 3.05), dpi=100)
    canvas = FigureCanvasAgg(figure)
    figure.subplots_adjust(0.01, 0.01, 0.99, 0.85, wspace=0.04)
    movers = []
    for axes, (title, episode) in zip(figure.subplots(1, 3), shown.items(), strict=True):
        scene = draw_scene(axes, task)
        if not scene.bounds:
            _fit_to(axes, scene, episode.states)
        axes.set_title(title, fontsize=10)
        movers.append(PolyCollection([], animated=True, linewidth=0.3))
        axes.add_collection(movers[-1], autolim=False)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)

    def draw(step: int) -> Image.Image:
        canvas.restore_region(background)
        for mover, episode in zip(movers, shown.values(), strict=True):
            now = min(step, len(episode.states) - 1)
            people = None if episode.people is None else episode.people[now]
            shapes = scene.moving_shapes(episode.states[now], people)
            mover.set_verts([shape.outline for shape in shapes])
            mover.set_color([ROLES[shape.role] for shape in shapes])
            figure.draw_artist(mover)
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    return draw


def _draw_shapes(axes: Axes, shapes: Sequence[Shape]) -> None:
    colours = [ROLES[shape.role] for shape in shapes]
    axes.add_collection(PolyCollection([s.outline for s in shapes], color=colours, linewidth=0.3))


def _robot_lines(task: Task, states: np.ndarray, view: View3D | None) -> list[np.ndarray]:
    """Its path in a `view` or from above, or each of its joints against time."""
    if view:
        return [view.trace(states)]
    robot = states[:, task.columns(task.robot)]
    if task.entities[task.robot].space.is_spatial:
        return [robot[:, :2]]
    if shows_objects(task):  # joints have no place on their map
        return [np.full((1, 2), np.nan)]
    return [np.column_stack([np.arange(len(robot)) / task.rate, joint]) for joint in robot.T]


def _fit_to(axes: Axes, scene: Scene, states: np.ndarray) -> None:
    """Widen the view to hold the moving shapes throughout an episode."""
    for state in states:
        for shape in scene.moving_shapes(state):
            axes.update_datalim(shape.outline)
    axes.autoscale_view()
    axes.set(xticks=[], yticks=[])


def _rank(episode: Episode) -> tuple[bool, float, int]:
    return episode.outcome != "success", -(episode.episode_score or 0.0), episode.driven


def _groups(task: Task, episodes: Sequence[Episode]) -> dict[tuple[bool, str, str], list[Episode]]:
    """By (failed, label, colour), which sorts failures last, to be drawn on top."""
    groups = defaultdict(list)
    simulator = make_simulator(task)
    for episode in episodes:
        route = simulator.route_of(episode.states)
        if episode.outcome != "success":
            key = True, episode.outcome, FAILURES[episode.outcome]
        elif route is None:
            key = False, "success", ROUTES[0]
        else:
            key = False, f"success by route {route + 1}", ROUTES[route % len(ROUTES)]
        groups[key].append(episode)
    return groups
