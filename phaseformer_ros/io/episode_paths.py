"""The paths of a recording's episodes, as markers for the window and RViz."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from phaseformer_core.datasets.demonstrations import EpisodeLabel
from phaseformer_core.datasets.loading import load_demonstrations
from phaseformer_core.errors import InputError
from phaseformer_core.sims.scene3d import positions, traced_entity
from phaseformer_core.task import Task

from .markers import FRAME
from .qos import LATCHED

MOST_SHOWN = 50  # of the newest episodes
MOST_POINTS = 250  # of each
DEMONSTRATIONS, CORRECTIONS = "demonstrations", "corrections"  # the markers' namespaces
_COLOURS = {
    DEMONSTRATIONS: ColorRGBA(r=0.6, g=0.55, b=0.75, a=1.0),
    CORRECTIONS: ColorRGBA(r=0.9, g=0.45, b=0.1, a=1.0),
}


class _Saved(NamedTuple):
    label: EpisodeLabel
    path: np.ndarray  # (points, 3) m


class EpisodePaths:
    """Publishes `~/demonstrations`. Each bag is read once."""

    def __init__(self, node: Node, task: Task) -> None:
        self._node, self._task = node, task
        self._publisher = node.create_publisher(MarkerArray, "~/demonstrations", LATCHED)
        self._saved: dict[Path, _Saved | None] = {}

    @property
    def routes(self) -> tuple[str, ...]:
        """The names that the shown episodes have."""
        return tuple(sorted({s.label.route for s in self._saved.values() if s and s.label.route}))

    def show(self, bags: Sequence[Path]) -> None:
        known = self._saved
        self._saved = {b: known[b] if b in known else self._read(b) for b in bags[-MOST_SHOWN:]}
        if traced_entity(self._task):
            self._publisher.publish(_markers(filter(None, self._saved.values())))

    def _read(self, bag: Path) -> _Saved | None:
        task = self._task
        try:
            demos = load_demonstrations(bag, task)
        except (InputError, OSError) as error:
            self._node.get_logger().warning(f"{bag.name} is not shown: {error}")
            return None
        states = demos.over_phase(task, min(len(demos.states), MOST_POINTS))[0]
        name = traced_entity(task)
        return _Saved(demos.labels[0], positions(task, name, states) if name else np.empty((0, 3)))


def marked_paths(message: MarkerArray, namespace: str) -> list[np.ndarray]:
    """The (points, 3) paths of one namespace, in m."""
    lines = (m.points for m in message.markers if m.points and m.ns == namespace)
    return [np.array([(point.x, point.y, point.z) for point in line]) for line in lines]


def _markers(episodes: Iterable[_Saved]) -> MarkerArray:
    """Lines that replace any earlier ones."""
    markers = [Marker(action=Marker.DELETEALL)]
    for index, (label, path) in enumerate(episodes):
        namespace = CORRECTIONS if label.is_correction else DEMONSTRATIONS
        line = Marker(ns=namespace, id=index, type=Marker.LINE_STRIP, color=_COLOURS[namespace])
        line.header.frame_id, line.scale.x = FRAME, 0.01 * float(np.ptp(path, axis=0).max())
        line.points = [Point(x=x, y=y, z=z) for x, y, z in path.tolist()]
        markers.append(line)
    return MarkerArray(markers=markers)
