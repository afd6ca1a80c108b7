robot_alone: {seeds: 5}
with_objects: {seeds: 3}
