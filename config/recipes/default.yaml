# Follow the routes shown, inside a corrective tube.
inputs: {relative: true, ahead: true, route: true}
network: {backbone: mlp, width: 96, depth: 3}
phase: {clock: progress, noise: 0.02}
score: {weight: 0.1, references: 128}
augmentation: {tube: 0.05, gain: 2, drop_pauses: true}
training: {steps: 2500, span: 40, batch: 512, loss: l1, learning_rate: 0.01, warmup: 0.02}

# For a task that observes nothing but the robot: steer along the mean of each way.
robot_only:
  inputs: {track: true}
  network: {width: 48, depth: 2}
  phase: {enabled: false, noise: 0}
  score: {weight: 0}
  training: {steps: 1200, span: null, batch: 256}

# For a robot that moves something: plan ahead, in the object's frame, towards its goal.
with_objects:
  inputs: {route: false, ahead: false, goal: true, fine: [9], offsets: true, history: 2, symmetry: true}
  actions: {chunk: 16, decay: 0.9, blend: 0.5, patience: 0.5}
  network: {backbone: residual, width: 96, depth: 3}
  phase: {clock: filter, noise: 0.15, leeway: 0.08}
  score: {weight: 0.5}
  augmentation:
    tube: 0.03
    gain: 1.3
    mirror: true
    end_goals: true
    hindsight: 0.75
    horizon: [4, 60]
    drop_pauses: false
    transfer: 0.6
    funnel: 0.2
    false_motion: 0.5
    shift: 1
    misses: 0.15
  training: {steps: 5000, enough: 25000, optimiser: muon, learning_rate: 0.02, weight_decay: 0.1, bfloat16: true}
  little_data:
    network: {backbone: mlp, width: 128}
    score: {weight: 0}
    training: {optimiser: adamw, learning_rate: 0.01, bfloat16: false}
