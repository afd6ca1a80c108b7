"""What the recorder tells the viewer."""

from collections.abc import Iterable
from typing import Literal

import msgspec
import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from .markers import FRAME


class Status(msgspec.Struct, frozen=True):
    """JSON on `recorder/state`."""

    state: Literal["idle", "starting", "recording", "unsaved"]
    episodes: int  # that are saved
    answer: str  # to the latest request
    refused: bool  # whether that was a refusal
    problem: str  # what stands in the way now


def path_markers(paths: Iterable[np.ndarray], unit: float) -> MarkerArray:
    """Planar paths in the task's units, as lines that replace any earlier ones."""
    markers = [Marker(action=Marker.DELETEALL)]
    for index, path in enumerate(paths):
        line = Marker(ns="demonstrations", id=index, type=Marker.LINE_STRIP)
        line.header.frame_id, line.scale.x = FRAME, 0.01 * float(np.ptp(path, axis=0).max()) * unit
        line.color = ColorRGBA(r=0.6, g=0.55, b=0.75, a=1.0)
        line.points = [Point(x=x, y=y) for x, y in (path * unit).tolist()]
        markers.append(line)
    return MarkerArray(markers=markers)


def marked_paths(message: MarkerArray, unit: float) -> list[np.ndarray]:
    """The inverse of `path_markers`."""
    lines = (marker.points for marker in message.markers if marker.points)
    return [np.array([(point.x, point.y) for point in line]) / unit for line in lines]
