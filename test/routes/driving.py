"""A scripted person who drives a late base from mark to mark, unevenly and with hesitations."""

from typing import NamedTuple

import numpy as np
import robots
from robots import WHEELED
from scipy.spatial import cKDTree

from phaseformer_core import Demonstrations, EpisodeLabel
from phaseformer_core.evaluation.frechet import evenly
from phaseformer_core.geometry import wrap

BASE = {"delay": 0.1, "acceleration": 1.5}


class Mark(NamedTuple):
    x: float
    y: float
    wait: float = 0.0
    direction: int = 1


def base(pose=(0, 0, 0)):
    return robots.Base(pose, **BASE)


def drive(robot, marks, random, speed=0.5, hesitations=0.0, spread=0.03):
    """One episode. `hesitations` is how many a second, and `spread` how far a mark is missed."""
    marks, states, actions = [Mark(*mark) for mark in marks], [], []

    def send(action, seconds=0.1):
        for _ in range(round(seconds * 10)):
            states.append(random.normal(robot.pose, 0.002))
            actions.append(action)
            robot.step(action, 0.1)

    pace = speed * random.uniform(0.8, 1.2)
    for mark, later in zip(marks, [*marks[1:], None], strict=True):
        stops = mark.wait or not later or later.direction != mark.direction
        aim = random.normal(mark[:2], spread if later else 0.002)
        while (left := np.hypot(*(way := aim - robot.pose[:2]))) > (0.01 if stops else 0.25):
            error = wrap(np.arctan2(way[1], way[0]) - robot.pose[2] - (mark.direction < 0) * np.pi)
            if left < 0.2 and abs(error) > 1.4:
                break
            if random.random() < hesitations / 10 and left > 1:
                send((0, 0), random.uniform(0.7, 3))
            v = min(pace * max(np.cos(error), 0.2), 0.03 + 0.8 * left if stops else 9)
            send((mark.direction * v, np.clip(1.5 * error, -1.2, 1.2) * (left > 0.1)))
        send((0, 0), mark.wait * random.normal(1, 0.03))
    send((0, 0), 1)
    return np.array(states), np.array(actions, float)


def episodes(marks, count=4, seed=0, start=(0, 0, 0), **options):
    random = np.random.default_rng(seed)
    return [drive(base(random.normal(start, 0.03)), marks, random, **options) for _ in range(count)]


def demonstrations(*groups):
    """Each group is a list of episodes, or such a list with its `EpisodeLabel`."""
    pairs = [group if isinstance(group, tuple) else (group, EpisodeLabel()) for group in groups]
    labels = [label for group, label in pairs for _ in group]
    every = [episode for group, _ in pairs for episode in group]
    return Demonstrations.from_episodes(every, WHEELED.rate, labels=labels)


def trained(demos, task=WHEELED):
    return robots.trained(task, demos, 500)


def distances(poses, path):
    """From each pose to the line through a path's."""
    return cKDTree(evenly(np.asarray(path)[:, :2], 20_000)).query(np.asarray(poses)[:, :2])[0]


def rests(steps, dt=0.1):
    """The seconds of each stretch of zero commands, other than the stop."""
    is_zero = [not (step.action.any() or step.done) for step in steps]
    edges = np.flatnonzero(np.diff(is_zero, prepend=False, append=False))
    return (dt * np.diff(edges.reshape(-1, 2))[:, 0]).tolist()
