"""The window that shows a robot, and the keyboard, mouse and gamepad that drive it."""
