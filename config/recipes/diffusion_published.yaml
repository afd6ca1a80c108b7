# Diffusion Policy at its published size. Train it on a GPU.
method: {name: diffusion, sampler: ddpm, passes: 100, predicts: noise, blocks: 2}
inputs: {history: 1, scaling: range}
actions: {chunk: 16, execute: 8, scaling: range}
network: {width: 256, depth: 3}
phase: {enabled: false}
training: {steps: 100000, learning_rate: 1e-4, weight_decay: 1e-6, warmup: 0.011, average: 0.999}

with_objects:
  training: {steps: 45000}  # as many as `paper`
