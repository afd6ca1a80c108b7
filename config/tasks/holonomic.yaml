# Any mecanum or omni base with a planar pose and cmd_vel: `wheeled`, and it may move sideways too.
rate: 10
entities:
  base: {kind: pose, topic: odom}
robot: base
action: {kind: holonomic, topic: cmd_vel, low: [-3, -3, -4], high: [3, 3, 4]}
