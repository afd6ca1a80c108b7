# The paper's TF-large.
extends: paper_tf_med
network: {depth: 4}
