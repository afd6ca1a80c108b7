"""ROS bags without ROS: files → messages → tracks of numbers → episodes."""
