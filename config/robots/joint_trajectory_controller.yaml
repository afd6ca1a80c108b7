# ros-controls/ros2_controllers, branch jazzy.
# joint_trajectory_controller/src/joint_trajectory_controller.cpp: ~/joint_trajectory
# (JointTrajectory) must name all of its joints and no others, have a point, and end at rest. A zero
# stamp means now. It holds a trajectory's last point.
# gripper_controllers and parallel_gripper_controller: the action ~/gripper_cmd.
# Copy this file if your controllers have other names.
arm: joints
command_topics:
  position: joint_trajectory_controller/joint_trajectory
  gripper: gripper_controller/gripper_cmd
