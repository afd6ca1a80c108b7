# Phaseformer as published: the navigation MLP, and MLP-med wide for tasks with objects.
inputs: {scaling: range}
actions: {unit: 1}
network: {backbone: mlp, width: 256, depth: 3, precision: int8}
phase: {enabled: true, clock: linear}
score: {weight: 0.5, bandwidth: 0.2}
training: {steps: 20000, batch: 2048, learning_rate: 1e-3}

with_objects:
  actions: {achieved: true, unit: 256}
  network: {width: 768, depth: 4}
  phase: {clock: estimator, estimator: {width: 512, depth: 3, start: true}}
  score: {weight: 2.5, bandwidth: 32}
  training:  # 500 epochs of 185 episodes
    steps: 45000
    batch: 256
    learning_rate: 1e-4
    warmup: 0.011
    average: 0.999
    validation: 0.1
