"""Small robots that answer late, sag, grip and get held, written apart from the fitted model."""

from collections import deque
from functools import cache

import numpy as np

from phaseformer_core import Demonstrations
from phaseformer_core.datasets.demonstrations import EpisodeLabel
from phaseformer_core.recipe import load_recipe
from phaseformer_core.task import Action, Entity, Task, load_task

WHEELED = load_task("wheeled")
ARM = Task(
    "arm",
    20,
    {"arm": Entity("vector", joints=("swing", "lift", "jaw"))},
    "arm",
    Action("position", (-3, -3, 0), (3, 3, 255)),
)
REST, SAG, CUBE = np.array([0, 0.3, 200]), 0.05, 90  # the jaw is in counts, and CUBE wide


class Base:
    def __init__(self, pose=(0, 0, 0), delay=0.0, lag=0.0, gain=1.0, acceleration=np.inf):
        self.pose, self.velocity = np.array(pose, float), np.zeros(2)
        self.sent = deque([np.zeros(2)] * round(delay / 0.01))
        self.kept, self.gain, self.most = np.exp(-0.01 / (lag or 1e-9)), gain, acceleration * 0.01
        self.held = False

    def step(self, command, dt):
        for _ in range(round(dt / 0.01)):
            self.sent.append(np.multiply(command, self.gain))
            change = (self.sent.popleft() - self.velocity) * (1 - self.kept)
            self.velocity += change.clip(-self.most, self.most)
            (v, w), yaw = self.velocity * (not self.held), self.pose[2]
            self.pose = self.pose + 0.01 * np.array([v * np.cos(yaw), v * np.sin(yaw), w])
        return self.pose


class Arm:
    """`lift` hangs below its target and rests on a support; the jaw stops on the cube."""

    def __init__(self, pose=REST):
        self.pose, self.held = np.array(pose, float), False

    def step(self, target, dt):
        moved = self.pose + (1 - np.exp(-dt / 0.05)) * (target - (0, SAG, 0) - self.pose)
        self.pose = self.pose if self.held else np.maximum(moved, [-9, REST[1], CUBE])
        return self.pose


def record(robot, commands, rate):
    states = [robot.pose, *(robot.step(command, 1 / rate) for command in commands[:-1])]
    return np.array(states), np.array(commands, float)


def driven(legs, **base):
    """One demonstration of (seconds, v, ω) legs."""
    rate = WHEELED.rate
    commands = [command for seconds, *command in legs for _ in range(round(seconds * rate))]
    return Demonstrations.from_episodes([record(Base(**base), commands, rate)], rate)


def named_routes(routes, starts=None):
    """Three demonstrations of each named list of legs, from the origin or from its `starts`."""
    episodes, labels = [], []
    for name, legs in routes.items():
        for aside in -0.02, 0, 0.02:
            episodes += driven(legs, pose=np.add((starts or {}).get(name, 0), (0, aside, 0)))
            labels.append(EpisodeLabel(name))
    return Demonstrations.from_episodes(episodes, WHEELED.rate, labels=labels)


def pick_demonstrations(count):
    random, episodes = np.random.default_rng(0), []
    for _ in range(count):
        marks = [
            REST,
            (0.3, 0.7, 200),
            (0.6, 0.5, 200),
            (0.6, 0.5, 20),
            (0.2, 1, 20),
            (-0.6, 0.6, 20),
        ]
        marks = np.array([*marks, (-0.6, 0.6, 200), (-0.6, 0.9, 200)])
        marks[1:] += random.normal(0, (0.01, 0.01, 0), (7, 3))
        targets = []
        for a, b in zip(marks, marks[1:], strict=False):
            share = (1 - np.cos(np.linspace(0, np.pi, random.integers(22, 30)))) / 2
            targets += list(a + np.outer(share[1:], b - a))
        episodes.append(record(Arm(), targets, ARM.rate))
    return Demonstrations.from_episodes(episodes, ARM.rate)


def trained(task, demos, steps):
    from phaseformer_core.learning.training import train

    return train(task, demos, load_recipe("default", task, {"training": {"steps": steps}}))


@cache
def pick_policy():
    return trained(ARM, pick_demonstrations(10), 1000)


def run(controller, robot, dt, see=lambda pose: pose, until=lambda seconds, pose: False):
    """The poses and the steps, until the controller is done or `until` holds."""
    poses, steps = [], []
    while not (steps and (steps[-1].done or until(len(steps) * dt, robot.pose))):
        poses.append(robot.pose)
        steps.append(controller.step(see(robot.pose), dt))
        robot.step(steps[-1].action, dt)
    return np.array(poses), steps
