# ros-controls/ros2_controllers, branches humble and jazzy.
# mecanum_drive_controller/src/mecanum_drive_controller.cpp: ~/reference (TwistStamped) and
# ~/odometry. It warns of every zero stamp, and brakes reference_timeout after the command's stamp.
# Set reference_timeout to 0.5: at its default of 0, a command lasts for one control cycle.
# Copy this file if your controller has another name, and add your max_speed and max_turn_rate.
task: holonomic
pose_topic: mecanum_drive_controller/odometry
command_topic: mecanum_drive_controller/reference
stamp_commands: true
stops_itself: true
