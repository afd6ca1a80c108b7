# ACT, small enough to train on a CPU in minutes.
method: {name: act}
# Push-T's weights would let plans from before a fork, which go straight on, outvote the rest.
actions: {chunk: 16, execute: 1, blend: 0.5}
network: {width: 32, depth: 1}
phase: {enabled: false}
training: {steps: 6000, batch: 64, loss: l1, optimiser: muon, learning_rate: 0.02, warmup: 0.05}

with_objects:
  inputs: {history: 1}
  actions: {blend: 1.01005}  # as published: plans weigh exp(-0.01 i), oldest first
  training: {steps: 20000, learning_rate: 0.01, weight_decay: 0.05}
