"""What a study can measure, by the name that a study file gives it."""

from typing import NamedTuple


class Measure(NamedTuple):
    label: str
    digits: int
    better: int  # 1 if more is better, -1 if less is, 0 if neither


MEASURES = {
    "success": Measure("success %", 1, 1),
    "stopped": Measure("self-stopped success %", 1, 1),
    "episode_score": Measure("episode score", 3, 1),
    "position_error": Measure("final position error, px", 1, -1),
    "angle_error": Measure("final angle error, °", 1, -1),
    "collisions": Measure("collisions %", 1, -1),
    "duration": Measure("episode, s", 1, -1),
    "route_share": Measure("first route %", 1, 0),
    "route_gap": Measure("points from the demonstrations' route share", 1, -1),
    "mmd": Measure("MMD² × 10³", 1, -1),
    "training_seconds": Measure("training, core-seconds", 1, -1),
    "decision_time": Measure("µs a decision", 1, -1),
    "step_time": Measure("µs a step, mean", 1, -1),
    "published_size_time": Measure("µs a decision at the published size, untrained", 0, -1),
    "cuda_time": Measure("µs a decision on CUDA, network alone", 0, -1),
}
