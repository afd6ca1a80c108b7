# Scenario C: out of a lane, then around either side of a block to one goal.
rate: 6.666666666666667  # one step is 0.15 s
entities:
  base: {kind: pose, topic: odom}
robot: base
action: {kind: twist, topic: cmd_vel, low: [0, -2], high: [2, 2]}
goal: {entity: base, states: [[5, 7]], tolerance: 0.5}
origin: [5, 0.9, 1.5707963267948966]
simulator:
  kind: navigation
  size: [10, 8]
  radius: 0.3
  boxes: [[0, 4.3, 0, 3.3], [5.7, 10, 0, 3.3], [3.9, 6.1, 4.9, 5.8]]
  start: [5, 0.9, 1.5707963267948966]
  start_spread: [0.08, 0.05]
  routes:
    - {waypoints: [[5, 3.5], [2.4, 5.35]], goal: [5, 7]}
    - {waypoints: [[5, 3.5], [7.6, 5.35]], goal: [5, 7]}
  goal_spread: 0.2
  goal_radius: 0.6
