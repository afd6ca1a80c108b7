# From the post room through four more rooms to a desk, on wheels that drift, with a laser, among
# people, and with some furniture moved. Poses are odometry in any frame, so there is no `goal`.
rate: 10
entities:
  base: {kind: pose, topic: odom}
robot: base
action: {kind: twist, topic: cmd_vel, low: [-0.3, -1.5], high: [0.8, 1.5]}
tolerance: 0.25  # what a doorway leaves
origin: [1.2, 1.6, 0]
simulator:
  kind: navigation
  size: [16, 11]
  radius: 0.2
  boxes:
    # The corridor's walls, with three doorways on the south and two on the north.
    - [0, 3.2, 4.4, 4.5]
    - [4.2, 6.6, 4.4, 4.5]
    - [7.6, 13.6, 4.4, 4.5]
    - [14.6, 16, 4.4, 4.5]
    - [0, 5, 6.5, 6.6]
    - [6, 12.4, 6.5, 6.6]
    - [13.4, 16, 6.5, 6.6]
    # Between the rooms.
    - [5, 5.1, 0, 4.4]
    - [11, 11.1, 0, 1.5]
    - [11, 11.1, 2.5, 4.4]
    - [9, 9.1, 6.6, 8.5]
    - [9, 9.1, 9.5, 11]
    # Pillars and cupboards.
    - [9.8, 10.2, 6.2, 6.5]
    - [1.6, 2, 6.2, 6.5]
    - [0, 0.5, 0, 0.9]
    - [0, 2, 3.8, 4.4]
    - [15.4, 16, 0, 2.4]
    - [14, 16, 10.4, 11]
    - [0, 0.6, 7.4, 10.2]
  furniture:
    boxes:
      - [1.4, 3, 0, 0.7]
      - [4.4, 4.9, 0.3, 0.8]
      - [5.1, 5.9, 0.8, 2.6]
      - [8.4, 10, 3.2, 4]
      - [7.6, 9.2, 0.2, 1]
      - [9.6, 10.05, 0.5, 0.95]
      - [11.6, 12.8, 3.2, 4]
      - [12.4, 14, 0, 0.8]
      - [14.4, 15.2, 7.4, 9.2]
      - [10, 11.6, 7, 7.8]
      - [10.6, 12.2, 10.2, 11]
      - [6.6, 8.2, 7, 7.8]
      - [7, 7.45, 10.1, 10.55]
      - [3.6, 5.6, 10.2, 11]
      - [1.4, 3, 7, 7.8]
      - [1, 1.8, 8.3, 9.9]
    moved: 0.2
  start: [1.2, 1.6, 0]
  start_spread: [0.05, 0.05]
  routes:
    - waypoints: [[3.7, 1.6], [3.7, 5.5], [7.1, 5.5], [7.1, 2], [14.1, 2], [14.1, 5.5],
                  [12.9, 5.5], [12.9, 9]]
      goal: [2.4, 9]
  goal_spread: 0
  goal_radius: 0.05
  driver: {speed: 0.4}
  disturbances: {delay: 0.1, acceleration: 0.8}
  laser: {mounting: [0.05, 0, 0]}
  drift: {distance: 2, turn: 3, veer: 3, slip: 0.002}
  people:
    - {path: [[0.6, 5.2], [5.5, 5.9], [15.4, 5.4]]}
    - {path: [[12.2, 1.2], [13, 2.8]], speed: 0.6, stays: 8}
    - {path: [[6.2, 10.3], [6, 9]], steps_in: 3, stays: 4}
