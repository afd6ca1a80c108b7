# ros-controls/ros2_controllers, branch jazzy.
# forward_command_controller/src/forward_controllers_base.cpp: ~/commands (Float64MultiArray) has
# one value for each of its parameter `joints`, in that order, and any other length is an error. It
# neither interpolates nor times out.
# gripper_controllers and parallel_gripper_controller: the action ~/gripper_cmd.
# Copy this file if your controllers have other names.
arm: joints
command_topics:
  position: forward_position_controller/commands
  gripper: gripper_controller/gripper_cmd
