"""Gazebo's half of the bridge: gz.transport as lines of JSON on standard input and output.

Gazebo's own Python runs this, since its libraries and rclpy's do not load in one process.
"""

import json
import math
import signal
import sys
import threading

from gz.msgs.clock_pb2 import Clock
from gz.msgs.laserscan_pb2 import LaserScan
from gz.msgs.odometry_pb2 import Odometry
from gz.msgs.twist_pb2 import Twist
from gz.transport import Node

CLOCK_PERIOD = 20_000_000  # ns. Every physics step would cost each ROS node too much
writing = threading.Lock()


def nanoseconds(time):
    return time.sec * 10**9 + time.nsec


def write(topic, time, **fields):
    with writing:
        print(json.dumps({"topic": topic, "stamp": nanoseconds(time), **fields}), flush=True)


def write_clock(clock):
    if nanoseconds(clock.sim) % CLOCK_PERIOD == 0:
        write("clock", clock.sim)


def write_odometry(topic, odometry):
    position, turn, twist = odometry.pose.position, odometry.pose.orientation, odometry.twist
    pose = position.x, position.y, 2 * math.atan2(turn.z, turn.w)
    write(topic, odometry.header.stamp, pose=pose, twist=(twist.linear.x, twist.angular.z))


def write_scan(scan):
    limits = {
        key: getattr(scan, key) for key in ("angle_min", "angle_max", "range_min", "range_max")
    }
    write("scan", scan.header.stamp, ranges=list(scan.ranges), **limits)


def main():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    node = Node()
    commands = node.advertise("/cmd_vel", Twist)
    node.subscribe(Clock, "/world/rooms/clock", write_clock)
    node.subscribe(Odometry, "/odom", lambda message: write_odometry("odom", message))
    node.subscribe(Odometry, "/truth", lambda message: write_odometry("truth", message))
    node.subscribe(LaserScan, "/scan", write_scan)
    for line in sys.stdin:
        speed, turn_rate = json.loads(line)
        commands.publish(Twist(linear={"x": speed}, angular={"z": turn_rate}))


if __name__ == "__main__":
    main()
