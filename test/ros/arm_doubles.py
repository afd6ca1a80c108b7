"""Stand-ins for an arm's controllers and for MoveIt Servo, written from their Jazzy sources.

Each keeps in `refused` why its original would have dropped a command. They share one thread.
"""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.executors import SingleThreadedExecutor
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

PERIOD = 0.02  # s


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


class Cell:
    """The nodes of one robot. `positions` are its joints, and its clock is `skew` s ahead."""

    def __init__(self, rig, positions=None, skew=0.0):
        self.rig, self.positions, self._skew = rig, dict(positions or {}), skew
        self.refused, self.updates, self._nodes = [], [], []
        self._executor = SingleThreadedExecutor(context=rig.probe.context)
        self._closing, self._thread = threading.Event(), ThreadPoolExecutor(1)

    def node(self, name, **parameters):
        context, namespace = self.rig.probe.context, self.rig.namespace
        self._nodes.append(node := rclpy.create_node(name, namespace=namespace, context=context))
        for pair in parameters.items():
            node.declare_parameter(*pair)
        self._executor.add_node(node)
        return node

    def now(self):
        return time.time() + self._skew

    def stamped(self, message, frame=""):
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(int(self.now() * 1e9), 10**9)
        message.header.frame_id = frame
        return message

    def broadcast(self, name, joints, read=lambda position: position):
        publisher = self.node(name).create_publisher(JointState, "joint_states", 10)

        def publish(_):
            positions = [float(read(self.positions[joint])) for joint in joints]
            publisher.publish(self.stamped(JointState(name=joints, position=positions)))

        self.updates.append(publish)

    def __enter__(self):
        self._spinning = self._thread.submit(self._spin)
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.shutdown()
        for node in self._nodes:
            node.destroy_node()
        self._spinning.result()

    def _spin(self):
        before = time.monotonic()
        while not self._closing.is_set():
            self._executor.spin_once(max(before + PERIOD - time.monotonic(), 0))
            if (now := time.monotonic()) >= before + PERIOD:
                for update in self.updates:
                    update(now - before)
                before = now


class TrajectoryController:
    """joint_trajectory_controller, which sets out from the measured position by default."""

    def __init__(self, cell, joints):
        self._cell, self._joints, self.taken, self._plan = cell, joints, [], None
        defaults = {
            "allow_partial_joints_goal": False,
            "allow_integration_in_goal_trajectories": False,
        }
        node = cell.node("joint_trajectory_controller", joints=joints, **defaults)
        node.create_subscription(JointTrajectory, "~/joint_trajectory", self._hear, 10)
        cell.updates.append(self._update)

    def _hear(self, message):
        points, start = message.points, seconds(message.header.stamp) or self._cell.now()
        times = [start + seconds(point.time_from_start) for point in points]
        rules = {
            "other joints": sorted(message.joint_names) != sorted(self._joints),
            "empty": not points,
            "ends in motion": points and any(points[-1].velocities),
            "ends in the past": points
            and seconds(message.header.stamp)
            and times[-1] < self._cell.now(),
            "times do not increase": any(
                np.diff([seconds(p.time_from_start) for p in points]) <= 0
            ),
            "no positions": any(len(point.positions) != len(self._joints) for point in points),
        }
        if broken := [rule for rule, is_broken in rules.items() if is_broken]:
            self._cell.refused += broken
            return
        rows = [dict(zip(message.joint_names, point.positions, strict=True)) for point in points]
        self.taken.append(rows[-1])
        self._plan = [self._cell.now() - 1e-6, *times], [dict(self._cell.positions), *rows]

    def _update(self, _):
        for joint in self._joints if self._plan else ():
            times, rows = self._plan
            self._cell.positions[joint] = np.interp(
                self._cell.now(), times, [r[joint] for r in rows]
            )


class ForwardController:
    """forward_command_controller, on a position or a velocity interface."""

    def __init__(self, cell, joints, interface="position"):
        self._cell, self._joints, self.taken = cell, joints, []
        node = cell.node(f"forward_{interface}_controller", joints=joints, interface_name=interface)
        node.create_subscription(Float64MultiArray, "~/commands", self._hear, 10)
        if interface == "position":
            cell.updates.append(lambda _: self.taken and cell.positions.update(self.taken[-1]))

    def _hear(self, message):
        if len(message.data) != len(self._joints) or not np.isfinite(message.data).all():
            self._cell.refused.append(f"not {len(self._joints)} finite values")
        else:
            self.taken.append(dict(zip(self._joints, message.data, strict=True)))


class Servo:
    """servo_node, with a hand whose pose another node publishes on `hand`.

    Without moveit_msgs it has no service, and obeys `mode` from the outset, as on Humble.
    """

    TIMEOUT, FRAME, MODES = 0.1, "base_link", (None, TwistStamped, PoseStamped)

    def __init__(self, cell, position, mode, units="speed_units"):
        self._cell, self._mode, self.taken = cell, mode, []
        self.position, self.turn = np.array(position, float), Rotation.from_rotvec((3, 0, 0))
        node = cell.node("servo_node", **{"moveit_servo.command_in_type": units})
        node.create_subscription(TwistStamped, "~/delta_twist_cmds", self._hear, 10)
        node.create_subscription(PoseStamped, "~/pose_target_cmds", self._hear, 10)
        with suppress(ImportError):
            from moveit_msgs.srv import ServoCommandType

            node.create_service(ServoCommandType, "~/switch_command_type", self._switch)
            self._mode = None
        self._poses = cell.node("hand_publisher").create_publisher(PoseStamped, "hand", 10)
        cell.updates.append(self._update)

    def _switch(self, request, response):
        self._mode, response.success = self.MODES[request.command_type], True
        return response

    def _hear(self, message):
        age = self._cell.now() - seconds(message.header.stamp)
        # Servo drops one that is 0.1 s old, but on a busy machine any may wait that long here.
        if not -0.25 < age < 2 or message.header.frame_id != self.FRAME:
            self._cell.refused.append(f"{age:.2f} s old, in `{message.header.frame_id}`")
        elif type(message) is self._mode:
            self.taken.append(message)

    def _update(self, dt):
        command = self.taken[-1] if self.taken else None
        if command and self._cell.now() - seconds(command.header.stamp) < self.TIMEOUT:
            if isinstance(command, TwistStamped):
                self.position = self.position + dt * xyz(command.twist.linear)
                self.turn = Rotation.from_rotvec(dt * xyz(command.twist.angular)) * self.turn
            else:
                q = command.pose.orientation
                self.position, self.turn = xyz(command.pose.position), Rotation([*xyz(q), q.w])
        pose = pose_message(self.position, self.turn.as_quat())
        self._poses.publish(self._cell.stamped(pose, self.FRAME))


class Gripper:
    """A gripper's action controller. Its jaw moves at 0.1 a second, and stops on an object."""

    def __init__(self, cell, action, joint, width=-math.inf):
        from rclpy.action import ActionServer

        self._cell, self._action, self._joint, self._width = cell, action, joint, width
        self.goals, self._active, self._moved = [], None, 0.0
        node = cell.node("gripper_controller", joint=joint, max_effort=40.0)
        options = {"handle_accepted_callback": self._accept}
        self._server = ActionServer(node, action, "~/gripper_cmd", self._finish, **options)
        cell.updates.append(self._update)

    def _accept(self, handle):
        if self._active:
            self._active.execute()
        command, self._active, self._moved = handle.request.command, handle, time.monotonic()
        (position,) = np.atleast_1d(command.position)
        self.goals.append((position, getattr(command, "max_effort", None)))

    def _finish(self, handle):
        is_short = abs(self.goals[-1][0] - self._cell.positions[self._joint]) > 1e-4
        handle.abort() if is_short else handle.succeed()
        return self._action.Result(stalled=bool(is_short and not self._active))

    def _update(self, dt):
        if not self.goals:
            return
        here, now = self._cell.positions[self._joint], time.monotonic()
        there = max(here + np.clip(self.goals[-1][0] - here, -0.1 * dt, 0.1 * dt), self._width)
        self._cell.positions[self._joint] = there
        self._moved = now if there != here else self._moved
        if self._active and (abs(self.goals[-1][0] - there) < 1e-4 or now - self._moved > 0.5):
            handle, self._active = self._active, None
            handle.execute()


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def pose_message(position, quaternion=(0, 0, 0, 1)):
    message = PoseStamped()
    p, q = message.pose.position, message.pose.orientation
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = map(float, (*position, *quaternion))
    return message
