# The same network as `diffusion`, sampled in fewer passes that add no noise.
extends: diffusion
method: {sampler: ddim, passes: 4}
