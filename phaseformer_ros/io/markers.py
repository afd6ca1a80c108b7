"""A task's scene as RViz markers."""

from geometry_msgs.msg import Point
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from phaseformer_core.sims.scene import Scene, Shape

FRAME = "odom"
#: Red, green and blue by role, from the lowest layer to the highest.
COLOURS = {
    "walkway": (0.98, 0.85, 0.9),
    "goal": (0.55, 0.85, 0.55),
    "obstacle": (0.35, 0.37, 0.42),
    "object": (0.9, 0.6, 0.2),
    "person": (0.8, 0.3, 0.55),
    "robot": (0.2, 0.45, 0.9),
}


def markers(scene: Scene, state: ArrayLike) -> MarkerArray:
    shapes = enumerate(scene.fixed_shapes() + scene.moving_shapes(state))
    return MarkerArray(markers=[_marker(index, shape, scene.task.unit) for index, shape in shapes])


def _marker(index: int, shape: Shape, unit: float) -> Marker:
    red, green, blue = COLOURS[shape.role]
    marker = Marker(ns=shape.role, id=index, type=Marker.TRIANGLE_LIST)
    marker.header.frame_id = FRAME
    marker.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    marker.scale.x = marker.scale.y = marker.scale.z = 1.0
    marker.pose.position.z = 0.002 * list(COLOURS).index(shape.role)
    corners = [Point(x=x, y=y) for x, y in (shape.outline * unit).tolist()]
    fan = zip(corners[1:], corners[2:], strict=False)
    marker.points = [corner for pair in fan for corner in (corners[0], *pair)]
    return marker
