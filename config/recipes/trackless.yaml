# The default recipe with no tracks: the network learns each route from the robot's state and ρ.
extends: default
robot_only:
  inputs: {track: false}
  network: {width: 96, depth: 3}
  phase: {enabled: true, noise: 0.02}
  score: {weight: 0.1}
  training: {steps: 2500, span: 40, batch: 512}
