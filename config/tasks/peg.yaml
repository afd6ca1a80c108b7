# An end effector puts a peg into a hole that a tracker sees. The hand's frame is at the peg's tip,
# and the hole's at its bottom.
rate: 20
entities:
  hand: {kind: pose3, topic: hand_pose}
  hole: {kind: pose3, topic: hole_pose}
robot: hand
action: {kind: position, topic: hand_target, low: [0.2, -0.2, 0], high: [0.6, 0.2, 0.3]}
goal: {entity: hand, target: hole, tolerance: 0.004, radius: 0.02}
simulator: {kind: peg}
