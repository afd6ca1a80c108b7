# `streaming_flow` with the default recipe's inputs and augmentation.
extends: streaming_flow
borrows: {inputs: default, augmentation: default}
inputs: {track: false}  # or it would be handed the mean command
