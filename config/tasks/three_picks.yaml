# An SO-ARM100 carries a cube to pad A, to pad B and back to A, and goes home after each. It has no
# goal, since the last state also comes after the first pick.
rate: 20
entities:
  arm:
    kind: vector
    topic: joint_states
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
  jaw: {kind: vector, topic: joint_states, joints: [gripper]}
  cube: {kind: pose3, topic: cube_pose}
robot: arm
actions:
  arm:
    kind: position
    topic: arm_controller/joint_trajectory
    low: [-1.92, -3.32, -0.174, -1.66, -2.79]
    high: [1.92, 0.174, 3.14, 1.66, 2.79]
  jaw: {kind: gripper, topic: gripper_controller/commands, low: [-0.174], high: [1.75]}
simulator: {kind: three_picks}
