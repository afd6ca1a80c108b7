# `mip` with the default recipe's inputs and augmentation.
extends: mip
borrows: {inputs: default, augmentation: default}
