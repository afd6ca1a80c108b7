# `peg`, commanded by the hand's velocity.
rate: 20
entities:
  hand: {kind: pose3, topic: hand_pose}
  hole: {kind: pose3, topic: hole_pose}
robot: hand
action:
  kind: velocity
  topic: hand_twist
  low: [-0.25, -0.25, -0.25, -1.5, -1.5, -1.5]
  high: [0.25, 0.25, 0.25, 1.5, 1.5, 1.5]
goal: {entity: hand, target: hole, tolerance: 0.004, radius: 0.02}
simulator: {kind: peg}
