# `streaming_flow` with the default recipe's inputs and augmentation.
extends: streaming_flow
borrows: {inputs: default, augmentation: default}
