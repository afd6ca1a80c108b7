# Every recipe as published, over ten seeds. This takes a cluster.
published_sizes: true
robot_alone: {seeds: 10}
with_objects: {seeds: 10}
