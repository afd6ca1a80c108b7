# Scenario B: out of a lane, to a goal on either side.
rate: 6.666666666666667  # one step is 0.15 s
entities:
  base: {kind: pose, topic: odom}
robot: base
action: {kind: twist, topic: cmd_vel, low: [0, -2], high: [2, 2]}
goal: {entity: base, states: [[1.6, 6.6], [8.4, 6.6]], tolerance: 0.6}
origin: [5, 0.9, 1.5707963267948966]
simulator:
  kind: navigation
  size: [10, 8]
  radius: 0.3
  boxes: [[0, 4.3, 0, 3.3], [5.7, 10, 0, 3.3], [3.1, 6.9, 5.3, 8]]
  start: [5, 0.9, 1.5707963267948966]
  start_spread: [0.08, 0.05]
  routes:
    - {waypoints: [[5, 3.6], [3, 4.4]], goal: [1.6, 6.6]}
    - {waypoints: [[5, 3.6], [7, 4.4]], goal: [8.4, 6.6]}
  goal_spread: 0.25
  goal_radius: 0.75
