# `pick_place` with no gripper part, pose or goal: six joints, and the cube as three numbers.
rate: 20
entities:
  arm:
    kind: vector
    topic: joint_states
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
  cube: {kind: vector, topic: cube_position, joints: [x, y, z]}
robot: arm
action:
  kind: position
  topic: joint_targets
  low: [-1.92, -3.32, -0.174, -1.66, -2.79, -0.174]
  high: [1.92, 0.174, 3.14, 1.66, 2.79, 1.75]
simulator: {kind: pick_place, yaw: 0}
