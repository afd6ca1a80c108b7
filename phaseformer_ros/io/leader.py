"""Passes a leader arm's motion on to the robot, so that moving it takes over from the policy."""

import time

from rclpy.node import Node
from sensor_msgs.msg import JointState

from phaseformer_core.messages.joints import by_joint
from phaseformer_core.robot.joint_states import JointStates
from phaseformer_core.robot.leader import Leader
from phaseformer_core.robot.supervisor import Supervisor
from phaseformer_core.task import Task

from .commands import Commands
from .discovery import Topic
from .estop import EstopTopics
from .qos import QUEUED


class LeaderRelay:
    """It sends nothing while an emergency stop may be on, or the robot is not observed."""

    def __init__(
        self,
        node: Node,
        task: Task,
        topic: str,
        supervisor: Supervisor,
        commands: Commands,
        estops: EstopTopics,
    ) -> None:
        self._supervisor, self._commands, self._estops = supervisor, commands, estops
        self._leader, self._topic = Leader(task), Topic(node, topic)
        self._states = JointStates(self._leader.joints)
        node.create_subscription(JointState, topic, self._hear, QUEUED)

    @property
    def is_followed(self) -> bool:
        return self._leader.is_followed

    def release(self) -> None:
        """Stop following, until the leader is moved again."""
        self._leader.release()

    def problem(self) -> str:
        """Why the leader could not take over, with the remedy, or nothing."""
        if not (missing := self._states.missing):
            return ""
        return (
            f"{self._topic.name} has given no position for {', '.join(missing)}; start the leader "
            "with the task's names for its joints, or drop `leader_topic`"
        )

    def _hear(self, message: JointState) -> None:
        leader, supervisor, now = self._leader, self._supervisor, time.monotonic()
        if not (positions := self._states.add(by_joint(message.name, message.position), now)):
            return
        has_moved = leader.hear(positions, now)
        if self._estops.pressed() or self._estops.settling or not supervisor.is_observed(now):
            leader.release()
            return
        if has_moved and not leader.is_followed:
            leader.engage(supervisor.observation, self._commands.standing, supervisor.running)
            self._commands.begin()
        if has_moved:
            supervisor.take_over(now)
        if leader.is_followed:
            self._commands.send(leader.target())
