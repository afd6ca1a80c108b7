# `act` with the default recipe's inputs and augmentation.
extends: act
borrows: {inputs: default, augmentation: default}
