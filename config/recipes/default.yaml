inputs: {relative: true}
network: {backbone: mlp, width: 96, depth: 3}
phase: {clock: progress, noise: 0.02}
score: {weight: 0.5}
augmentation: {tube: 0.04, drop_pauses: true}
training: {steps: 4000, batch: 512, learning_rate: 5e-3, warmup: 0.02}

with_objects:
  inputs: {goal: true, fine: [7.5], history: 2}
  actions: {chunk: 16, decay: 0.9, blend: 0.75}
  network: {backbone: residual, width: 128, depth: 3}
  phase: {clock: estimator, noise: 0.15}
  augmentation: {tube: 0, noise: 0.006, mirror: true, end_goals: true, hindsight: 0.5, drop_pauses: false}
  training: {steps: 8000, batch: 512, loss: l1, optimiser: muon, learning_rate: 4e-3, weight_decay: 0.05, bfloat16: true}
