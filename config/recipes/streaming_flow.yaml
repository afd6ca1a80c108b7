# Streaming Flow Policy, small enough to train on a CPU in minutes.
method: {name: streaming_flow}
# With no noise, a flow that runs 8 steps blind stays between the two sides of a fork.
actions: {chunk: 16, execute: 2, scaling: range}
network: {width: 64, depth: 2}
phase: {enabled: false}
training: {steps: 6000, batch: 256, optimiser: muon, learning_rate: 0.01, warmup: 0.05}

with_objects:
  inputs: {history: 1}
  actions: {execute: 8}
  network: {depth: 3}
  training: {steps: 20000, weight_decay: 0.05, bfloat16: true}
