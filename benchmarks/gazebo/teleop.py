"""A scripted person, who watches the real robot, drives it unevenly and calls the services."""

import math

import numpy as np
from geometry_msgs.msg import TwistStamped
from processes import wait_for
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from phaseformer_core.geometry import between, wrap
from phaseformer_ros.io.qos import STATES

CORNERS = np.array([(0, 0), (3, 0), (3, 3.2), (0.4, 3.2), (0.4, 4.5)])  # m, in world.sdf
PERIOD, LOOK_AHEAD = 0.1, 0.35  # s, m


def wandering_line(random, corners):
    """Points (n, 2) 1 cm apart along `corners`, which stray from them by about 3 cm."""
    lengths = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    along = np.arange(0, lengths[-1], 0.01)
    line = np.column_stack([np.interp(along, lengths, axis) for axis in corners.T])
    waves = np.sin(
        along[:, None, None] * random.uniform(1, 3, (2, 3)) + random.uniform(0, 7, (2, 3))
    )
    return line + 0.025 * waves.sum(axis=-1)


class Person(Node):
    def __init__(self, robot, random):
        super().__init__("teleop")
        self._robot, self._random = robot, random
        self._commands = self.create_publisher(TwistStamped, "cmd_vel", 10)
        self.policy_state = ""
        self.create_subscription(String, "policy/state", self._read_state, STATES)
        names = "recorder/start", "recorder/save", "policy/start"
        self._triggers = {name: self.create_client(Trigger, name) for name in names}

    def wait_for_service(self, service):
        wait_for(self._triggers[service].service_is_ready, service, 120)

    def call(self, service):
        call = self._triggers[service].call_async(Trigger.Request())
        wait_for(call.done, f"an answer from {service}")
        return call.result()

    def drive_along(self, corners):
        """Pure pursuit with a varying pace, an unsteady hand and hesitations."""
        line, pace = wandering_line(self._random, corners), 0.19
        while True:
            pose = self._robot.truth
            nearest = np.linalg.norm(line - pose[:2], axis=1).argmin()
            target = min(nearest + round(LOOK_AHEAD / 0.01), len(line) - 1)
            ahead, aside, _ = between(pose, (*line[target], 0))
            if target == len(line) - 1 and ahead < 0.02:
                return self._let_go()
            pace = np.clip(pace + self._random.normal(0, 0.006), 0.15, 0.22)
            speed = min(pace, 0.04 + 0.6 * abs(ahead))
            turn_rate = 2 * speed * aside / max(ahead**2 + aside**2, 0.04)
            self._send(speed, turn_rate + self._random.normal(0, 0.05))
            if self._random.random() < 0.002:
                self._let_go()

    def turn_to(self, heading):
        while abs(error := wrap(heading - self._robot.truth[2])) > 0.03:
            self._send(0, np.clip(2 * error, -1.2, 1.2))
        self._let_go()

    def drive_back(self, start):
        """From the route's end to about the pose `start`."""
        x, y = CORNERS[-2] - CORNERS[-1]
        self.turn_to(math.atan2(y, x))
        self.drive_along(np.vstack([CORNERS[:0:-1], start[:2]]))
        self.turn_to(start[2])

    def _let_go(self):
        for _ in range(8):
            self._send(0, 0)

    def _send(self, speed, turn_rate):
        command = TwistStamped()
        command.twist.linear.x, command.twist.angular.z = float(speed), float(turn_rate)
        self._commands.publish(command)
        self._robot.sleep(PERIOD)

    def _read_state(self, message):
        self.policy_state = message.data
