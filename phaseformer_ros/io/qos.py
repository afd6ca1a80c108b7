"""The quality-of-service profiles of the nodes' topics."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

#: Matches every publisher. A queue would only make the robot act on the past.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
#: Matches every publisher, for listeners that must not skip a message.
QUEUED = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
#: Matches every publisher, and loses nothing while the process is held up for a second or two.
RECORDED = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
#: Matches every subscriber.
RELIABLE = QoSProfile(depth=1)
#: A late subscriber still gets the last message.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
#: The same, for a subscriber that must see each change.
STATES = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
