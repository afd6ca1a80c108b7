# The paper's recipes, and the baselines at their published sizes, over ten seeds.
# This takes a cluster.
published_sizes: true
robot_alone: {seeds: 10}
with_objects: {seeds: 10}
