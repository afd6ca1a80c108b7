"""Which nodes run together, under `ros2 launch` or in one process."""
