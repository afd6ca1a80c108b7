# moveit/moveit2, branch jazzy.
# moveit_ros/moveit_servo/src/servo_node.cpp: ~/delta_twist_cmds (TwistStamped) and
# ~/pose_target_cmds (PoseStamped; not on Humble). It obeys the one that ~/switch_command_type chose,
# in a frame that it knows, and halts incoming_command_timeout (0.1 s) after the command's stamp.
# Set its command_in_type to speed_units.
# Copy this file if your nodes have other names.
arm: hand
command_topics:
  velocity: servo_node/delta_twist_cmds
  position: servo_node/pose_target_cmds
  gripper: gripper_controller/gripper_cmd
teleop_topics: [servo_node/delta_twist_cmds]
stops_itself: true
