# The paper's TF-med wide: the Phaseformer backbone.
extends: paper
network: {backbone: phaseformer, width: 180, depth: 2}

with_objects:
  phase: {estimator: {width: 724}}
