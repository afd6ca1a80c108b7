# The paper's MLP small.
extends: paper
network: {width: 512, depth: 4}
