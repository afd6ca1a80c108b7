"""What stands between a Controller and a live robot, short of ROS itself."""
