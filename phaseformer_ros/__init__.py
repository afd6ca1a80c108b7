"""Thin ROS 2 nodes: messages in, one core call, messages out."""

import os

#: Noted before the slow imports, so that a parent that dies during them is missed later.
PARENT = os.getppid()

# The nodes find the robot in the ROS graph, which a Fast DDS Discovery Server shows only to a super
# client. Robots' set-up scripts turn this off outside terminals. With no server it does nothing.
os.environ["ROS_SUPER_CLIENT"] = "TRUE"

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
