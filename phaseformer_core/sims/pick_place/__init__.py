"""An SO-ARM100 that picks up a cube: its model, its kinematics, an expert, and two tasks."""
