# Behaviour cloning with no additions: the standardised state in, one action out, squared error.
network: {backbone: mlp, width: 128, depth: 3}
phase: {enabled: false}
training: {steps: 2500, batch: 256, learning_rate: 0.003, warmup: 0.02}
