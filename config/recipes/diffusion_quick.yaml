# `diffusion_ddim`, sized to train in about 14 s on a few demonstrations.
extends: diffusion_ddim
actions: {chunk: 8, execute: 4}
training: {steps: 1000}

with_objects:
  network: {width: 16}
  training: {steps: 1000}
