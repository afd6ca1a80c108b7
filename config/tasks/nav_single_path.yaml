# Scenario A: one way between two walls.
rate: 6.666666666666667  # one step is 0.15 s
entities:
  base: {kind: pose, topic: odom}
robot: base
action: {kind: twist, topic: cmd_vel, low: [0, -2], high: [2, 2]}
goal: {entity: base, states: [[8.2, 6.8]], tolerance: 0.7}
origin: [2, 1, 1.5707963267948966]
simulator:
  kind: navigation
  size: [10, 8]
  radius: 0.3
  boxes: [[0, 6, 4.8, 6.2], [4, 10, 2, 2.8]]
  start: [2, 1, 1.5707963267948966]
  start_spread: [0.3, 0.15]
  routes:
    - {waypoints: [[5, 3.8]], goal: [8.2, 6.8]}
  goal_spread: 0.3
  goal_radius: 0.9
