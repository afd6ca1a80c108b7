"""Runs a policy in the simulator of pick_place, or with sim:=false on a robot."""

from phaseformer_ros.bringup.launch_description import describe_policy


def generate_launch_description():
    return describe_policy("pick_place")
