"""What the nodes publish and subscribe to, and how they find it in the ROS graph."""
