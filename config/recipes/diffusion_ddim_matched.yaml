# `diffusion_ddim` with the default recipe's inputs and augmentation.
extends: diffusion_ddim
borrows: {inputs: default, augmentation: default}
inputs: {track: false}  # or it would be handed the mean command
