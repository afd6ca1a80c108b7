# The Minimal Iterative Policy, small enough to train on a CPU in minutes.
method: {name: mip}
# A network this small, shown its own motion and run 8 steps blind, stays between a fork's sides.
actions: {chunk: 16, execute: 2, scaling: range}
network: {width: 64, depth: 2}
phase: {enabled: false}
training: {steps: 6000, batch: 128, optimiser: muon, learning_rate: 0.01, warmup: 0.05}

with_objects:
  inputs: {history: 1}
  actions: {execute: 8}
  network: {width: 96, depth: 3}
  training: {steps: 20000, weight_decay: 0.05}
