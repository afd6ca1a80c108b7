"""A stand-in for a wheeled base, on real rclpy: `python base_double.py JSON`.

Orders come as JSON lines on standard input, and events leave as JSON lines on standard output,
timed by the steady clock that all processes share. It shares no code with the package.
"""

import cmath
import collections
import contextlib
import json
import math
import os
import queue
import sys
import threading
import time

import numpy as np
import rclpy
from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

STEERING_LOCK = 0.7  # rad
DEFAULTS = {
    "namespace": "/",
    "name": "base",
    "frame": "map",  # "odom" needs a mark
    "pose_topic": "odom",
    "pose_type": "Odometry",
    "command_topic": "cmd_vel",
    "command_type": "Twist",
    "teleop_topic": None,  # the input of a mux; by default teleop shares the command topic
    "rate": 30,
    "best_effort": False,
    "timeout": None,  # s after which it brakes
    "by_stamp": False,  # ros2_control: the timeout runs from the command's stamp
    "holonomic": False,  # it obeys linear.y, which comes last in its twist
    "wheelbase": None,  # m; it steers as a car does, so it cannot turn on the spot
    "skew": 0.0,  # s by which its clock is ahead
    "stamp": None,  # s; a stamp that never changes
    "backlog": 0.0,  # s by which its poses fall further behind each second, with true stamps
    "idle_zeros": False,  # its teleop sends zeros at 10 Hz, as TurtleBot3's does
    "held": False,  # it does not move, whatever it is told
    "frozen": False,  # it moves, but reports the same pose
    "time_factor": None,  # simulated seconds per second, published on /clock
    "pose": [0.0, 0.0, 0.0],
    "silent": False,
    "paused": False,  # /clock stands still
    "zero": [0.0, 0.0, 0.0],  # the pose at which its odometry reads zero
    "boxes": None,  # each (x from, x to, y from, y to); with any, it has a laser
    "mounting": [-0.04, 0.0, math.pi / 2],  # of that laser, as a TurtleBot4's
    "scan_topic": "scan",
    "scanning": True,
    "tf": None,  # the topic on which it publishes map → odom, odom → base_link and the mounting
    "localising": True,  # map → odom is renewed, and stamped a second ahead as AMCL does
}


def report(**event):
    print(json.dumps({"time": time.monotonic(), **event}), flush=True)


class Base(Node):
    def __init__(self, given):
        self.__dict__.update(DEFAULTS | given)
        super().__init__(self.name, namespace=self.namespace)
        if self.command_topic.endswith("/reference"):
            self.declare_parameter("reference_timeout", float(self.timeout or 0))
        self.twist, self.commanded, self.stepped = (0.0, 0.0), 0.0, time.monotonic()
        self.now = 100.0 if self.time_factor else time.time() + self.skew
        kinds = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=50, reliability=kinds[self.best_effort])
        self.Pose = getattr(geometry, self.pose_type, Odometry)
        self.Command = getattr(geometry, self.command_type)
        self.poses = self.create_publisher(self.Pose, self.pose_topic, qos)
        self.create_subscription(self.Command, self.command_topic, self.obey, qos)
        if self.teleop_topic:
            self.create_subscription(self.Command, self.teleop_topic, lambda _: None, qos)
        self.teleop = self.create_publisher(
            self.Command, self.teleop_topic or self.command_topic, 5
        )
        if self.time_factor:
            self.clock = self.create_publisher(Clock, "/clock", 1)
        self.orders = queue.SimpleQueue()
        self.create_timer(1 / self.rate, self.publish)
        self.create_timer(0.02, self.serve)
        self.create_timer(0.1, lambda: self.idle_zeros and self.teleop.publish(self.Command()))
        self.lag, self.history = 0.0, collections.deque()
        if self.boxes:
            self.scans = self.create_publisher(LaserScan, self.scan_topic, qos)
            self.create_timer(0.2, self.scan)
        if self.tf:
            from tf2_msgs.msg import TFMessage

            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self.TFMessage, self.links = TFMessage, self.create_publisher(TFMessage, self.tf, 50)
            static = self.create_publisher(TFMessage, f"{self.tf}_static", latched)
            static.publish(self.link("base_link", "laser", self.mounting, self.now))

    def link(self, parent, child, pose, seconds):
        link = geometry.TransformStamped(child_frame_id=child)
        link.header.frame_id, place, turn = (
            parent,
            link.transform.translation,
            link.transform.rotation,
        )
        place.x, place.y, yaw = map(float, pose)
        turn.z, turn.w = math.sin(yaw / 2), math.cos(yaw / 2)
        self.set_time(link.header.stamp, seconds)
        return self.TFMessage(transforms=[link])

    def scan(self):
        self.move()
        (x, y, yaw), (dx, dy, turn) = self.pose, self.mounting
        at = complex(x, y) + complex(dx, dy) * cmath.exp(1j * yaw)
        rays = np.exp(1j * (yaw + turn + 1e-6 + np.radians(np.arange(360))))[:, None, None]
        boxes = np.array(self.boxes)
        xs, ys = (boxes[:, :2] - at.real) / rays.real, (boxes[:, 2:] - at.imag) / rays.imag
        enters, leaves = np.maximum(xs.min(2), ys.min(2)), np.minimum(xs.max(2), ys.max(2))
        ranges = np.where((enters > 0) & (enters <= leaves), enters, np.inf).min(1)
        message = LaserScan(angle_increment=math.radians(1), range_min=0.12, range_max=3.5)
        message.header.frame_id, message.ranges = "laser", ranges.tolist()
        self.set_time(message.header.stamp, self.now)
        if self.scanning:
            self.scans.publish(message)

    def move(self):
        dt, self.stepped = time.monotonic() - self.stepped, time.monotonic()
        dt *= 0 if self.paused else self.time_factor or 1
        self.now += dt
        self.lag = self.lag + self.backlog * dt if self.backlog else 0.0
        if self.timeout and self.now - self.commanded > self.timeout:
            self.twist = 0.0, 0.0
        (x, y, yaw), (speed, turn, *side) = self.pose, (0.0, 0.0) if self.held else self.twist
        if self.wheelbase:
            sharpest = abs(speed) * math.tan(STEERING_LOCK) / self.wheelbase
            turn = max(-sharpest, min(turn, sharpest))
        step = complex(speed, sum(side)) * dt * cmath.exp(1j * (yaw + turn * dt / 2))
        self.pose = [x + step.real, y + step.imag, yaw + turn * dt]

    def obey(self, message):
        self.move()
        sent, age = self.now, None
        if self.by_stamp:
            stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
            sent, age = stamp or self.now, self.now - stamp if stamp else None
            if self.now - sent > self.timeout:
                return
        twist = getattr(message, "twist", message)
        self.twist, self.commanded = (twist.linear.x, twist.angular.z), sent
        self.twist += (twist.linear.y,) * self.holonomic
        report(command=self.twist, pose=self.pose, age=age)

    def publish(self):
        self.move()
        reported = self.history[-1][1] if self.frozen and self.history else self.pose
        self.history.append((self.now, reported))
        while len(self.history) > 1 and (not self.lag or self.history[1][0] <= self.now - self.lag):
            self.history.popleft()
        measured, reported = self.history[0]
        place = complex(*np.subtract(reported, self.zero)[:2]) * cmath.exp(-1j * self.zero[2])
        reported = place.real, place.imag, reported[2] - self.zero[2]
        if self.tf and self.localising:
            self.links.publish(self.link("map", "odom", self.zero, measured + 1))
        if self.tf:
            self.links.publish(self.link("odom", "base_link", reported, measured))
        message = pose = self.Pose()
        message.header.frame_id = self.frame
        self.set_time(message.header.stamp, measured if self.stamp is None else self.stamp)
        while hasattr(pose, "pose"):
            pose = pose.pose
        pose.position.x, pose.position.y, yaw = map(float, reported)
        pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        if not self.silent:
            self.poses.publish(message)

    def serve(self):
        self.move()
        if self.time_factor:
            clock = Clock()
            self.set_time(clock.clock, self.now)
            self.clock.publish(clock)
        while not self.orders.empty():
            order = self.orders.get()
            if "key" in order:
                message = self.Command()
                getattr(message, "twist", message).angular.z = order.pop("key")
                self.teleop.publish(message)
            self.pose = [self.pose[0] + order.pop("slide", 0.0), *self.pose[1:]]
            self.__dict__.update(order)
            report(done=True, pose=self.pose, twist=self.twist)

    @staticmethod
    def set_time(stamp, seconds):
        stamp.sec, stamp.nanosec = int(seconds), int(seconds % 1 * 1e9)


def read_orders(base):
    for line in sys.stdin:
        base.orders.put(json.loads(line))
    os._exit(0)


if __name__ == "__main__":
    rclpy.init(args=[])
    base = Base(json.loads(sys.argv[1]))
    threading.Thread(target=read_orders, args=[base], daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(base)
    base.destroy_node()
