# ACT at its published size. Train it on a GPU.
method: {name: act}
inputs: {history: 1}
actions: {chunk: 16, execute: 8}
network: {width: 512, depth: 4, dropout: 0.1}
phase: {enabled: false}
training: {steps: 100000, loss: l1, learning_rate: 1e-4, weight_decay: 1e-4, warmup: 0.011}

with_objects:
  actions: {execute: 1, blend: 1.01005}  # plans weigh exp(-0.01 i), oldest first
  training: {steps: 45000}  # as many as `paper`
