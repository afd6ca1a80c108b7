# ROBOTIS-GIT/turtlebot3, branches humble and jazzy.
# turtlebot3_node/src/turtlebot3.cpp: cmd_vel is Twist on Humble and TwistStamped on Jazzy
# (enable_stamped_cmd_vel), and the last command holds for ever. src/odometry.cpp: odom.
# turtlebot3_teleop: Burger 0.22 m/s and 2.84 rad/s, Waffle 0.26 and 1.82. These suit both.
# turtlebot3_navigation/param/costmap_common_params_*.yaml (ROS 1): scan, and the Waffle's footprint,
# here as wide as its wheels. It holds the Burger's.
pose_topic: odom
scan_topic: scan
footprint: [[0.077, 0.155], [-0.205, 0.155], [-0.205, -0.155], [0.077, -0.155]]
command_topic: cmd_vel
max_speed: 0.22
max_turn_rate: 1.82
moves_sideways: false
stops_itself: false
