"""A wheeled base in a room of boxes, and a planner that demonstrates in it."""
