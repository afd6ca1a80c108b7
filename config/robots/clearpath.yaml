# clearpathrobotics/clearpath_common, branches humble and jazzy. Give the robot's namespace, such as
# namespace:=a200_0000.
# clearpath_control/config/twist_mux.yaml: cmd_vel is the mux's lowest input, below these teleop
# topics and the emergency stop. launch/localization.launch.py: platform/odom/filtered.
# config/*/control.yaml: brakes after 0.5 s (Warthog 0.25 s); the limits are the lowest, the Husky's.
# clearpath_nav2_demos, config/*/nav2.yaml: the laser's topic, and the Husky's footprint. Copy this
# file for a Jackal (±0.254, ±0.216), and you must for the larger Warthog (±0.76, ±0.69).
pose_topic: platform/odom/filtered
scan_topic: sensors/lidar2d_0/scan
footprint: [[0.55, 0.45], [-0.55, 0.45], [-0.55, -0.45], [0.55, -0.45]]
command_topic: cmd_vel
teleop_topics: [joy_teleop/cmd_vel, rc_teleop/cmd_vel, twist_marker_server/cmd_vel]
estop_topics: [estop, platform/emergency_stop]
max_speed: 1.0
max_turn_rate: 1.0
stops_itself: true
