"""The robot in Gazebo, with the topics, types, frames and QoS of a TurtleBot3 on Jazzy."""

import json
import math
import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from geometry_msgs.msg import Quaternion, TransformStamped, TwistStamped
from nav_msgs.msg import Odometry
from processes import running, wait_for
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from phaseformer_core.geometry import between
from phaseformer_ros.io.qos import LATCHED

HERE = Path(__file__).resolve().parent
PHYSICS_STEP = 0.01  # s, as in world.sdf


class Gazebo:
    """The programs of the conda environment at `prefix`, confined to this computer."""

    def __init__(self, prefix, output):
        self._prefix, self._output = prefix, output
        # The server embeds a Python, so nothing of ROS's environment may reach it.
        self._environment = {
            "HOME": str(output),
            "PATH": f"{prefix / 'bin'}:{os.defpath}",
            "GZ_IP": "127.0.0.1",
            "GZ_PARTITION": f"phaseformer_{os.getpid()}",
            "GZ_SIM_RESOURCE_PATH": str(HERE),
            "OGRE2_RESOURCE_PATH": str(prefix / "lib/OGRE-Next"),
            "LP_NUM_THREADS": "0",  # Mesa's threads cost more than they save on a scan
        }

    @contextmanager
    def simulating(self, pace, seconds):
        """Runs at up to `pace` times real time. Gives the process of gz_pipe.py."""
        server = [find_server(self._prefix), "-r", "--headless-rendering", HERE / "world.sdf"]
        server += ["-z", pace / PHYSICS_STEP]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with open(self._output / "gazebo.log", "a") as log:
            options = {"env": self._environment, "stderr": log}
            with (
                running(server, seconds, stdout=log, **options),
                running(["python", HERE / "gz_pipe.py"], seconds, **pipes, **options) as pipe,
            ):
                yield pipe

    def place(self, model, pose):
        """Not through the pipe: there, a request and the subscriptions deadlock over the GIL."""
        x, y, heading = pose
        turn = f"z: {math.sin(heading / 2)}, w: {math.cos(heading / 2)}"
        request = f'name: "{model}", position: {{x: {x}, y: {y}}}, orientation: {{{turn}}}'
        command = ["gz", "service", "-s", "/world/rooms/set_pose", "--req", request]
        command += [
            "--reqtype",
            "gz.msgs.Pose",
            "--reptype",
            "gz.msgs.Boolean",
            "--timeout",
            "9000",
        ]
        answer = subprocess.check_output(command, env=self._environment, text=True, timeout=30)
        if "true" not in answer:
            raise RuntimeError(f"Gazebo did not move the {model}: {answer}")


def find_server(prefix):
    return next(prefix.glob("libexec/gz/sim*/gz-sim-server"), None)


def quaternion(heading):
    return Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2))


def transform(header, child, x, y, z, heading):
    message = TransformStamped(header=header, child_frame_id=child)
    offset = message.transform.translation
    offset.x, offset.y, offset.z, message.transform.rotation = x, y, z, quaternion(heading)
    return message


def mounting():
    """The laser's pose in robot.sdf, by way of base_link as in a TurtleBot3's description."""
    pose = ElementTree.parse(HERE / "robot.sdf").findtext(".//sensor/pose")
    x, y, z, _, _, heading = map(float, pose.split())
    body = transform(Header(frame_id="base_footprint"), "base_link", 0.0, 0.0, 0.01, 0.0)
    laser = transform(Header(frame_id="base_link"), "base_scan", x, y, z - 0.01, heading)
    return TFMessage(transforms=[body, laser])


class Robot(Node):
    """ROS's half of the bridge. `truth` and `time` are for the benchmark, and go on no topic."""

    def __init__(self, pipe):
        super().__init__("turtlebot3_node")
        self._pipe, self._zero, self._wheels = pipe, (0.0, 0.0, 0.0), None
        self.time, self.truth, self.odometry, self.has_scanned = 0.0, None, None, False
        self.trail = []  # the true poses, at 20 Hz
        self._clocks = self.create_publisher(Clock, "/clock", 10)
        self._poses = self.create_publisher(Odometry, "odom", 10)
        self._scans = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self.create_publisher(TFMessage, "/tf_static", LATCHED).publish(mounting())
        self.create_subscription(TwistStamped, "cmd_vel", self._drive, 10)
        self._lock, self._is_on = threading.Lock(), True
        threading.Thread(target=self._relay, daemon=True).start()

    def sleep(self, seconds):
        """In simulated time."""
        until = self.time + seconds
        wait_for(lambda: self.time >= until, "Gazebo's clock")

    def zero_odometry(self):
        self._zero = self._wheels

    def switch_off(self):
        with self._lock:
            self._is_on = False

    def _drive(self, command):
        print(json.dumps([command.twist.linear.x, command.twist.angular.z]), file=self._pipe.stdin)

    def _relay(self):
        for line in self._pipe.stdout:
            fields = json.loads(line)
            stamp = Time(nanoseconds=fields.pop("stamp")).to_msg()
            with self._lock:
                if not self._is_on:
                    return
                getattr(self, f"_on_{fields.pop('topic')}")(stamp, **fields)

    def _on_clock(self, stamp):
        self.time = stamp.sec + stamp.nanosec / 1e9
        self._clocks.publish(Clock(clock=stamp))

    def _on_truth(self, stamp, pose, twist):
        self.truth = pose
        self.trail.append(pose)

    def _on_odom(self, stamp, pose, twist):
        self._wheels, self.odometry = pose, between(self._zero, pose)
        (x, y, heading), header = self.odometry, Header(stamp=stamp, frame_id="odom")
        message = Odometry(header=header, child_frame_id="base_footprint")
        message.pose.pose.position.x, message.pose.pose.position.y = x, y
        message.pose.pose.orientation = quaternion(heading)
        message.twist.twist.linear.x, message.twist.twist.angular.z = twist
        self._poses.publish(message)
        link = transform(header, "base_footprint", x, y, 0.0, heading)
        self._tf.publish(TFMessage(transforms=[link]))

    def _on_scan(self, stamp, **fields):
        step = (fields["angle_max"] - fields["angle_min"]) / (len(fields["ranges"]) - 1)
        header = Header(stamp=stamp, frame_id="base_scan")
        self._scans.publish(LaserScan(header=header, angle_increment=step, **fields))
        self.has_scanned = True
