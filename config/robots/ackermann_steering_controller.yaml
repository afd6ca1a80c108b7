# ros-controls/ros2_controllers, branches humble and jazzy.
# steering_controllers_library/src/steering_controllers_library.cpp: ~/reference (TwistStamped; on
# Humble only with use_stamped_vel: true) and ~/odometry. It warns of every zero stamp, and brakes
# reference_timeout (1 s) after the command's stamp; on Humble a timeout of 0 never brakes.
# convert_twist_to_steering_angle: angular.z is the turn rate, not the steering angle.
# Copy this file if your controller has another name, and add your max_speed and max_turn_rate.
task: wheeled
pose_topic: ackermann_steering_controller/odometry
command_topic: ackermann_steering_controller/reference
stamp_commands: true
moves_sideways: false
stops_itself: true
