"""Where the robot is in its task: frames, and the origin of odometry."""
