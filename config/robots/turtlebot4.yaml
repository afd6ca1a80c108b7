# turtlebot/turtlebot4_robot, branches humble and jazzy.
# turtlebot4_bringup/launch/robot.launch.py: republishes its Create 3's topics; cmd_vel is Twist on
# Humble and TwistStamped on Jazzy. Limits and timeout are the Create 3's (see create3.yaml).
# turtlebot/turtlebot4, turtlebot4_navigation/config/nav2.yaml: scan, and a radius of 0.165 m, here
# with 1 cm to spare.
pose_topic: odom
scan_topic: scan
footprint: 0.175
command_topic: cmd_vel
max_speed: 0.306
max_turn_rate: 1.9
moves_sideways: false
stops_itself: true
