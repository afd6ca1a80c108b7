# `diffusion` with the default recipe's inputs and augmentation.
extends: diffusion
borrows: {inputs: default, augmentation: default}
