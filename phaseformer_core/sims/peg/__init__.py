"""An end effector that puts a peg into a tilted hole."""
