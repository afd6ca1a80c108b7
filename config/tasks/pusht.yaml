# Push a T-shaped block onto its outline. Lengths are gym-pusht's pixels, taken as millimetres.
rate: 10
unit: 0.001
entities:
  pusher: {kind: point, topic: pusher_pose}
  block: {kind: pose, topic: block_pose, centre: [0, 45], axis: 1.5707963267948966}
robot: pusher
action:
  kind: position
  topic: pusher_target
  low: [0, 0]
  high: [512, 512]
  servo: {stiffness: 100, damping: 20, step: 0.01}
frame: block
goal: {entity: block, states: [[256, 256, 0.7853981633974483]], tolerance: 1.6, radius: 40}
mirror: {x: 256}
time_limit: 60
simulator: {kind: pusht}
download:  # the 206 human demonstrations of Diffusion Policy (Chi et al. 2023; MIT)
  url: https://diffusion-policy.cs.columbia.edu/data/training/pusht.zip
  sha256: 63d52a114a3f010861f0181309d165b7d69133ccae426ece2fc94caed147bdf9
