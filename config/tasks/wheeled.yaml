# Any robot with a planar pose and cmd_vel. The limits are wide: a policy also stays within the
# commands that it was shown.
rate: 10
entities:
  base: {kind: pose, topic: odom}
robot: base
action: {kind: twist, topic: cmd_vel, low: [-3, -4], high: [3, 4]}
