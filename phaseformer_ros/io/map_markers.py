"""A policy's scan map as an RViz marker, placed in the odometry's frame so that it needs no TF."""

from rclpy.node import Node
from visualization_msgs.msg import MarkerArray

from phaseformer_core.localisation.poses import frame_between
from phaseformer_core.localisation.scan_map import ScanMap
from phaseformer_core.task import Pose

from .markers import dots, place
from .qos import RELIABLE

MOST_POINTS = 2500  # 60 kB


class MapMarkers:
    """Publishes `~/markers`."""

    def __init__(self, node: Node, scan_map: ScanMap) -> None:
        points = scan_map.points()
        self._walls = dots("map", points[:: 1 + len(points) // MOST_POINTS])
        self._publisher = node.create_publisher(MarkerArray, "~/markers", RELIABLE)

    def publish(self, correction: Pose | None, odometry_frame: str) -> None:
        if correction and self._publisher.get_subscription_count():
            place(self._walls, frame_between((0, 0, 0), correction), odometry_frame)
            self._publisher.publish(MarkerArray(markers=[self._walls]))
