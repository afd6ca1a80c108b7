"""Runs a policy on a real robot, which stays still until policy/start is called."""

from phaseformer_ros.bringup.launch_description import describe
from phaseformer_ros.bringup.policy_graph import ROBOT_ARGUMENTS, RobotOptions, robot_graph


def generate_launch_description():
    return describe(robot_graph, RobotOptions, ROBOT_ARGUMENTS)
