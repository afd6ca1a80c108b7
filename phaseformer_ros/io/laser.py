"""A base's laser: whether it has one, how that is mounted, and its scans."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan

from phaseformer_core.localisation.transforms import matrix_of, spatial_pose
from phaseformer_core.messages.scan import SCAN_TOPIC, SCAN_TYPE, Sweep, read_scan
from phaseformer_core.robot.scan_feed import STALE, ScanFeed
from phaseformer_core.settings import Settings
from phaseformer_core.task import Pose

from .discovery import DISCOVERY, Topic
from .observations import Observations
from .qos import NEWEST
from .transforms import RawCallback

WITHOUT = ", or go without with laser:=false"


class LaserParameters(Settings, frozen=True, kw_only=True):
    """Those of every node that reads scans."""

    laser: bool = True  # false to ignore one that is there
    laser_mounting: Pose | None = None  # x, y and yaw on the base, in place of TF


class Laser:
    """Fills `feed`. A laser that is `needed`, or has once been seen, `is_expected` for good.

    Call `discover` often, in episodes too. `on_scan` takes the place of the feed's `add_scan`.
    """

    def __init__(
        self,
        node: Node,
        observations: Observations,
        given: LaserParameters,
        needed: bool = False,
        qos: QoSProfile = NEWEST,
        on_scan: Callable[[Sweep, np.ndarray, float], None] | None = None,
        keep: RawCallback | None = None,
    ) -> None:
        self._observations, self._needed, self._keep = observations, needed, keep
        self.topic, self.feed = Topic(node, SCAN_TOPIC, [SCAN_TYPE]), ScanFeed()
        self.is_wanted = given.laser and observations.task.takes_scans
        self.given_mounting, self._on_scan = given.laser_mounting, on_scan or self.feed.add_scan
        self.mounting: np.ndarray | None = None  # (4, 4), on the base
        self.frame: str | None = None  # of the latest scan
        self.scans = 0
        self._expected = time.monotonic() if needed else math.inf  # since when
        self._heard = self._first_heard = -math.inf
        self._tf_problem = ""
        if self.is_wanted:
            observations.on_robot = self.feed.add_pose
            node.create_subscription(LaserScan, SCAN_TOPIC, self._hear, qos, raw=True)

    @property
    def is_expected(self) -> bool:
        return self._expected < math.inf

    @property
    def is_unusable(self) -> bool:
        """Whether it has been there for some time, but no scan of it has ever been of use."""
        return self.feed.heard < 0 and time.monotonic() > self._expected + DISCOVERY + STALE

    def discover(self) -> str:
        """Returns why an expected laser gives no scans, with the remedy, or nothing."""
        now = time.monotonic()
        if self.is_wanted and not self.is_expected and self.topic.usable(self.topic.publishers()):
            self._expected = now
        if not self.is_expected:
            return ""
        if not self.given_mounting:  # A mounting is static as a rule, so /tf is the last resort.
            is_late = self.frame and self.mounting is None and now > self._first_heard + STALE
            self._tf_problem = self._observations.tf.listen(moving=bool(is_late))
        problem = self._problem(now)
        return problem and problem + WITHOUT * (not self._needed)

    def absence(self) -> str:
        """Why a base that could use a laser has none, or nothing."""
        if self.is_expected or not self._observations.task.takes_scans:
            return ""
        if not self.is_wanted:
            return "`laser` is false"
        others = ", ".join(self.topic.alternatives()[:4])
        hint = f" (set a preset's scan_topic to one of {others})" if others else ""
        return f"no laser publishes {self.topic.name}{hint}"

    def _problem(self, now: float) -> str:
        name = self.topic.name
        if now - self._heard > STALE:
            seen = f"no scan has come on {name} in the last {STALE:g} s"
            why = "this policy finds its way by a laser, and " * self._needed
            return f"{why}{seen}; start the laser, or correct the preset's scan_topic"
        if self.mounting is None:
            fix = self._tf_problem or "TF does not say; start robot_state_publisher"
            seen = f"it is not known where the laser `{self.frame}` is on the base"
            return f"{seen}: {fix}, or give the preset a laser_mounting"
        if self.feed.lag > STALE:
            return f"scans have fallen {self.feed.lag:.1f} s behind on {name}; relieve the network"
        if now - self.feed.heard > STALE:
            return f"the scans on {name} have no pose, or repeat their stamp; check the drivers"
        return ""

    def _hear(self, content: Any) -> None:
        sweep = read_scan(deserialize_message(content, LaserScan), too_close=True)
        now = self._heard = time.monotonic()
        if self.frame is None:
            self._expected, self._first_heard = min(self._expected, now), now
        self.frame, self.scans = sweep.frame, self.scans + 1
        self.mounting = self._mounting_of(sweep.frame)
        if self._keep:
            self._keep(SCAN_TOPIC, SCAN_TYPE, content)
        if self.mounting is not None:
            self._on_scan(sweep, self.mounting, now)

    def _mounting_of(self, frame: str) -> np.ndarray | None:
        if self.given_mounting:
            return matrix_of(spatial_pose(self.given_mounting))
        observations = self._observations
        return observations.tf.tree.mounting(frame, observations.base_frame) if frame else None
