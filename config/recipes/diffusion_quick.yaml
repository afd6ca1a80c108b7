# `diffusion_ddim`, sized to train in about 15 s on a few demonstrations.
extends: diffusion_ddim
actions: {chunk: 8, execute: 4}
training: {steps: 1500}

with_objects:
  network: {width: 16}
  training: {steps: 1500}
