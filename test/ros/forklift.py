"""A simulator from outside the package, whose action has three parts of three kinds."""

import numpy as np

from phaseformer_core.geometry import drive
from phaseformer_core.sims.base import Simulator

TASK = """
rate: 20
entities:
  jaw: {kind: vector, topic: joint_states, joints: [opening]}
  base: {kind: pose, topic: odom}
  mast: {kind: vector, topic: joint_states, joints: [height]}
robot: base
actions:
  mast: {kind: velocity, low: [-1], high: [1]}
  base: {kind: twist, topic: cmd_vel, low: [-1, -1], high: [1, 1]}
  jaw: {kind: position, low: [0], high: [1]}
goal: {entity: base, states: [[2.4, 0]], tolerance: 0.3}
simulator: forklift:Forklift
"""


class Forklift(Simulator):
    def begin(self, seed):
        return [0.2, *np.random.default_rng(seed).normal(0, 0.01, 3), 0.0]

    def advance(self, action, dt):
        (opening, *pose, height), (lift, speed, turn, target) = self.state, action
        opening += (target - opening) * min(10 * dt, 1)
        return [opening, *drive(pose, speed, turn, dt), height + lift * dt]

    def expert(self):
        _, x, y, yaw, _ = self.state
        return [0.3, 0.3, -y - yaw, 0.2 + x / 4]
