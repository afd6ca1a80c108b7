# It is built on the same library as ackermann_steering_controller.yaml, which gives the source.
task: wheeled
pose_topic: tricycle_steering_controller/odometry
command_topic: tricycle_steering_controller/reference
stamp_commands: true
moves_sideways: false
stops_itself: true
