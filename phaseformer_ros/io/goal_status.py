"""Tells when an action server takes a goal, and when that ends. Its content cannot be overheard."""

from collections.abc import Callable

from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from unique_identifier_msgs.msg import UUID

GoalCallback = Callable[[UUID], None]
_ENDED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED


class GoalWatch:
    """Calls `on_goal` for each goal of anybody's, and `on_end` when the newest has ended."""

    def __init__(
        self, node: Node, action: str, on_goal: GoalCallback, on_end: GoalCallback = lambda _: None
    ) -> None:
        self._on_goal, self._on_end = on_goal, on_end
        self._goals: dict[bytes, int] = {}  # the status of each
        self._newest = b""
        topic, qos = f"{action}/_action/status", qos_profile_action_status_default
        node.create_subscription(GoalStatusArray, topic, self._hear, qos)

    def _hear(self, message: GoalStatusArray) -> None:
        before, self._goals = self._goals, {}
        for goal in sorted(message.status_list, key=_accepted):
            key = bytes(goal.goal_info.goal_id.uuid)
            self._goals[key] = goal.status
            if key not in before:
                self._newest = key
                self._on_goal(goal.goal_info.goal_id)
            if key == self._newest and goal.status in _ENDED and before.get(key) not in _ENDED:
                self._on_end(goal.goal_info.goal_id)


def _accepted(goal: GoalStatus) -> tuple[int, int]:
    return goal.goal_info.stamp.sec, goal.goal_info.stamp.nanosec
