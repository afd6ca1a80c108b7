# clearpathrobotics/clearpath_common, branches humble and jazzy. Give the robot's namespace, such as
# namespace:=a200_0000.
# clearpath_control/config/twist_mux.yaml: cmd_vel is the mux's lowest input, below these teleop
# topics and the emergency stop. launch/localization.launch.py: platform/odom/filtered.
# config/*/control.yaml: brakes after 0.5 s (Warthog 0.25 s); the limits are the lowest, the Husky's.
pose_topic: platform/odom/filtered
command_topic: cmd_vel
teleop_topics: [joy_teleop/cmd_vel, rc_teleop/cmd_vel, twist_marker_server/cmd_vel]
estop_topics: [estop, platform/emergency_stop]
max_speed: 1.0
max_turn_rate: 1.0
stops_itself: true
