"""Thin ROS 2 nodes: messages in, one core call, messages out."""

import os

#: Noted before the slow imports, so that a parent that dies during them is missed later.
PARENT = os.getppid()

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
