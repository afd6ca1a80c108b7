# Any of Meta-World's 50 tasks: only `environment` differs. It needs the `metaworld` extra.
rate: 80
entities:
  hand: {kind: point3}
  fingers: {kind: vector, joints: [opening]}  # from 0 to 1
  object: {kind: pose3}
  second_object: {kind: pose3}  # all zeros where there is none
  target: {kind: point3}
robot: hand
actions:
  hand: {kind: velocity, low: [-1, -1, -1], high: [1, 1, 1]}  # 1 is 0.8 m/s
  fingers: {kind: gripper, low: [-1], high: [1]}  # 1 closes
time_limit: 6.25  # 500 steps
simulator:
  kind: metaworld
  environment: pick-place-v3
  observation:  # 18 to 35 repeat the step before
    hand: [0, 1, 2]
    fingers: [3]
    object: [4, 5, 6, 7, 8, 9, 10]
    second_object: [11, 12, 13, 14, 15, 16, 17]
    target: [36, 37, 38]
