# An SO-ARM100 puts a cube into a tray. A tracker gives the cube's pose in the frame of the arm's base.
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
goal: {entity: cube, states: [[0.19, 0.14, 0.0125]], tolerance: 0.025}
simulator: {kind: pick_place}
