# `mip` with the default recipe's inputs and augmentation.
extends: mip
borrows: {inputs: default, augmentation: default}
inputs: {track: false}  # or it would be handed the mean command
