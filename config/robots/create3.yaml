# The firmware is closed; this follows iRobot's simulator, iRobotEducation/create3_sim.
# irobot_create_nodes, motion_control_node: best-effort cmd_vel (Twist on its humble branch,
# TwistStamped on jazzy) and odom, 0.306 m/s with the safety features on, wheels stop after 0.5 s.
# irobot_create_control/config/control.yaml: 1.9 rad/s.
# It comes with no laser, but one on scan is used. Its radius is the TurtleBot4's.
pose_topic: odom
footprint: 0.175
command_topic: cmd_vel
max_speed: 0.306
max_turn_rate: 1.9
moves_sideways: false
stops_itself: true
