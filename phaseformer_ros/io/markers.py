"""A task's scene as RViz markers."""

import math

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from phaseformer_core.sims.scene import Scene, Shape
from phaseformer_core.task import Pose

FRAME = "odom"
#: Red, green and blue by role, from the lowest layer to the highest.
COLOURS = {
    "walkway": (0.98, 0.85, 0.9),
    "goal": (0.55, 0.85, 0.55),
    "obstacle": (0.35, 0.37, 0.42),
    "object": (0.9, 0.6, 0.2),
    "person": (0.8, 0.3, 0.55),
    "robot": (0.2, 0.45, 0.9),
    "map": (0.0, 0.62, 0.55),
    "scan": (0.95, 0.15, 0.15),
}


def markers(scene: Scene, state: ArrayLike) -> MarkerArray:
    shapes = enumerate(scene.fixed_shapes() + scene.moving_shapes(state))
    return MarkerArray(markers=[_marker(index, shape, scene.task.unit) for index, shape in shapes])


def dots(role: str, points: np.ndarray) -> Marker:
    """(n, 2) points in m."""
    marker = _layer(role, 0, Marker.POINTS)
    marker.scale.x = marker.scale.y = 0.05
    marker.points = [Point(x=x, y=y) for x, y in points.tolist()]
    return marker


def place(marker: Marker, pose: Pose, frame: str = FRAME) -> Marker:
    """Give the zero of a marker's points this pose."""
    marker.header.frame_id, position, turn = frame, marker.pose.position, marker.pose.orientation
    position.x, position.y, yaw = map(float, pose)
    turn.z, turn.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return marker


def pose_of(marker: Marker) -> Pose:
    position, turn = marker.pose.position, marker.pose.orientation
    return position.x, position.y, 2 * math.atan2(turn.z, turn.w)


def _layer(role: str, index: int, kind: int) -> Marker:
    red, green, blue = COLOURS[role]
    marker = Marker(ns=role, id=index, type=kind)
    marker.header.frame_id = FRAME
    marker.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    marker.scale.x = marker.scale.y = marker.scale.z = 1.0
    marker.pose.position.z = 0.002 * list(COLOURS).index(role)
    return marker


def _marker(index: int, shape: Shape, unit: float) -> Marker:
    marker = _layer(shape.role, index, Marker.TRIANGLE_LIST)
    corners = [Point(x=x, y=y) for x, y in (shape.outline * unit).tolist()]
    fan = zip(corners[1:], corners[2:], strict=False)
    marker.points = [corner for pair in fan for corner in (corners[0], *pair)]
    return marker
