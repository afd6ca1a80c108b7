# Diffusion Policy at its published size, with the 10 DDIM passes of its real-robot runs.
extends: diffusion_published
method: {sampler: ddim, passes: 10}
