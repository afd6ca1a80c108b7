# Diffusion Policy, small enough to train on a CPU in minutes.
method: {name: diffusion, sampler: ddpm, passes: 10, predicts: actions, blocks: 1}
inputs: {history: 1}
actions: {chunk: 16, execute: 8, scaling: range}
network: {width: 16, depth: 2}
phase: {enabled: false}
training: {steps: 6000, batch: 64, optimiser: muon, learning_rate: 0.02, warmup: 0.05}

with_objects:
  network: {width: 32}
  training: {steps: 20000, learning_rate: 0.01, weight_decay: 0.05}
