# ros-controls/ros2_controllers, branches humble and jazzy.
# diff_drive_controller/src/diff_drive_controller.cpp: ~/cmd_vel (TwistStamped) and ~/odom; brakes
# cmd_vel_timeout (0.5 s) after the command's stamp, and stamps a zero stamp on arrival.
# Copy this file if your controller has another name, and add your max_speed and max_turn_rate: the
# controller has no limits by default.
pose_topic: diff_drive_controller/odom
command_topic: diff_drive_controller/cmd_vel
moves_sideways: false
stops_itself: true
