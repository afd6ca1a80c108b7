# Diffusion Policy, small enough to train on a CPU in minutes.
method: {name: diffusion, sampler: ddpm, passes: 10, predicts: actions, blocks: 1}
inputs: {history: 1}
actions: {chunk: 16, execute: 8, scaling: range}
network: {width: 32, depth: 2}
phase: {enabled: false}
training: {steps: 6000, batch: 64, learning_rate: 5e-3, warmup: 0.05}

with_objects:
  training: {steps: 20000}
