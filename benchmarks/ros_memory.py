"""The policy node's resident memory over a million observations, sent through real rclpy.

The base is in the same process, so the figures include its share.

    python benchmarks/ros_memory.py [--steps 1000000]
"""

import argparse
import os

from geometry_msgs.msg import PoseStamped, Twist
from ros_latency import megabytes
from std_srvs.srv import Trigger

from phaseformer_core.messages import MESSAGE_TYPES
from phaseformer_core.task import load_task
from phaseformer_ros.bringup.composition import composed, keep_to_this_computer
from phaseformer_ros.bringup.graph import NodeScope
from phaseformer_ros.io.qos import RELIABLE
from phaseformer_ros.nodes.process import TickingNode


class Base(TickingNode):
    """Stands at the start, and restarts the policy whenever its time runs out."""

    def __init__(self, namespace):
        super().__init__("base", namespace=namespace)
        task, self._pose = load_task("nav_dual_path"), PoseStamped()
        self._pose.header.frame_id = "map"
        write = MESSAGE_TYPES["geometry_msgs/msg/PoseStamped"].write_state
        write(self._pose, task.origin, task.entities["base"], task.unit)
        self._poses = self.create_publisher(PoseStamped, "odom", RELIABLE)
        self._start = self.create_client(Trigger, "policy/start")
        self.create_subscription(Twist, "cmd_vel", self._answer, RELIABLE, raw=True)
        self.steps, self._steps_at_tick, self._call = 0, 0, None

    def _answer(self, _):
        self.steps += 1
        self._poses.publish(self._pose)

    def tick(self):
        if self.steps == self._steps_at_tick:
            self._poses.publish(self._pose)
            if self._start.service_is_ready() and (not self._call or self._call.done()):
                self._call = self._start.call_async(Trigger.Request())
        self._steps_at_tick = self.steps


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=1_000_000)
    steps = parser.parse_args().steps
    keep_to_this_computer()
    scope = NodeScope(f"/memory_{os.getpid()}", {}, False)
    with composed([scope.node("policy_node", policy="nav_dual_path")]) as process:
        process.add(base := Base(scope.namespace))
        for count in range(steps // 10, steps + 1, steps // 10):
            process.spin_until(lambda count=count: base.steps >= count)
            print(f"{count:>10,} steps {megabytes(os.getpid()):8.2f} MB", flush=True)


if __name__ == "__main__":
    main()
