# The Minimal Iterative Policy at its published width and depth. Train it on a GPU.
method: {name: mip}
borrows: {inputs: diffusion_published, actions: diffusion_published, training: diffusion_published}
network: {width: 512, depth: 8, dropout: 0.1}
phase: {enabled: false}
