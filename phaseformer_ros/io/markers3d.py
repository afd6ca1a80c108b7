"""A task's world in 3-D as RViz markers."""

from collections.abc import Iterable, Iterator

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from phaseformer_core.localisation.transforms import quaternion_of
from phaseformer_core.sims.scene3d import Scene3D
from phaseformer_core.sims.solids import Solid

from .markers import FRAME


def markers3d(scene: Scene3D, state: np.ndarray) -> MarkerArray:
    """In the frame in which the simulator gives its poses."""
    markers = [marker for solid in scene.solids(state) for marker in _pieces(solid)]
    for index, marker in enumerate(markers):
        marker.id, marker.header.frame_id = index, scene.task.fixed_frame or FRAME
    return MarkerArray(markers=markers)


def _pieces(solid: Solid) -> Iterator[Marker]:
    """RViz has no capsule, so that is a cylinder between two spheres."""
    if solid.shape == "box":
        yield _marker(solid, Marker.CUBE, solid.size)
        return
    radius, half = solid.size[:2]
    if half:
        yield _marker(solid, Marker.CYLINDER, np.array([radius, radius, half]))
    for along in {-half, half}:
        yield _marker(solid, Marker.SPHERE, np.full(3, radius), along)


def _marker(solid: Solid, kind: int, half_sides: np.ndarray, along: float = 0.0) -> Marker:
    marker = Marker(ns="moving" if solid.moves else "fixed", type=kind)
    marker.color = ColorRGBA(**_fields("rgba", solid.colour))
    marker.scale = Vector3(**_fields("xyz", 2 * half_sides))
    marker.pose.position = Point(**_fields("xyz", solid.position + along * solid.rotation[:, 2]))
    marker.pose.orientation = Quaternion(**_fields("xyzw", quaternion_of(solid.rotation)))
    return marker


def _fields(names: str, values: Iterable[float]) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=True))
