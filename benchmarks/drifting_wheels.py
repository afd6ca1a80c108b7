"""Teaches and repeats an 8 m route on wheels that are off by 1% and 1° a turn, with no laser.

The robot is put on its mark by hand, to 1 cm and 0.5°, and driven back after each drive and run.
A run succeeds if it truly stays within 0.2 m of the route, and ends that near its end.
"""

import numpy as np
from scipy.spatial import KDTree

from phaseformer_core import Controller, Demonstrations, load_task
from phaseformer_core.datasets.wheel_odometry import anchor_episodes
from phaseformer_core.geometry import between, compose, drive, wrap
from phaseformer_core.learning.training import train
from phaseformer_core.localisation.drift import describe_drift
from phaseformer_core.sims.navigation.odometry import Odometry
from phaseformer_core.sims.navigation.settings import Drift

TASK, MARK, DT, ROOM = load_task("wheeled"), (0.0, 0.0, 0.0), 0.1, 0.2
DRIVES, RUNS, SEEDS = 10, 30, 3
HEADINGS = np.interp(np.arange(400), [100, 180, 260, 330], [0, np.pi / 2, np.pi / 2, 0.3])
PLACES = np.append(0, np.cumsum(0.02 * np.exp(1j * HEADINGS)))
ROUTE = KDTree(np.column_stack([PLACES.real, PLACES.imag]))


class Robot:
    """A base that answers a step late."""

    def __init__(self, seed):
        self.random, self.pose, self.told = np.random.default_rng(seed), MARK, (0.0, 0.0)
        self.wheels = Odometry(Drift(slip=0.001, arbitrary_frame=False), MARK, self.random)
        self.wheels.errors = [0.01, 1 / 360, 0.0]

    def step(self, command):
        before, self.pose = self.pose, drive(self.pose, *self.told, DT)
        self.wheels.advance(before, self.pose)
        self.told = command

    def follow(self, places):
        """A person's drive, by eye: the (odometry, command) of each step."""
        steps, nearest, wobble = [], 0, 0.0
        while nearest < len(places) - 1:
            here = complex(*self.pose[:2])
            nearest += int(np.abs(places[nearest : nearest + 30] - here).argmin())
            beyond = places[-1] + 20 * (places[-1] - places[-2])
            aim = places[nearest + 20] if nearest + 20 < len(places) else beyond
            error = wrap(np.angle(aim - here) - self.pose[2])
            wobble = 0.9 * wobble + self.random.normal(0, 0.03)
            speed = min(0.3, 0.05 + abs(places[-1] - here)) * (abs(error) < 0.7)
            steps.append((self.wheels.pose, (speed, float(np.clip(1.5 * error + wobble, -1, 1)))))
            self.step(steps[-1][1])
        self.step((0.0, 0.0))
        return tuple(map(np.array, zip(*steps, strict=True)))

    def go_back(self):
        """Turn left, drive to the mark, and turn left onto it."""
        goal = self.random.normal(MARK, (0.01, 0.01, np.radians(0.5)))
        line = complex(*(goal[:2] - self.pose[:2]))
        for speed, turn in (
            (0, np.angle(line) - self.pose[2]),
            (abs(line), 0),
            (0, goal[2] - np.angle(line)),
        ):
            for _ in range(20):
                self.step((speed / 20 / DT, turn % (2 * np.pi) / 20 / DT))
        self.step((0.0, 0.0))


def succeeds(robot, controller, mark):
    controller.reset()
    path = [robot.pose]
    while not (step := controller.step(compose(mark, robot.wheels.pose), DT)).done:
        robot.step(tuple(step.action))
        path.append(robot.pose)
    robot.step((0.0, 0.0))
    miss = abs(complex(*robot.pose[:2]) - PLACES[-1])
    robot.go_back()
    return miss < ROOM and ROUTE.query(np.array(path)[:, :2])[0].max() < ROOM, miss


def main():
    results = {}
    for seed in range(SEEDS):
        robot, episodes = Robot(seed), []
        for _ in range(DRIVES):
            episodes.append(robot.follow(PLACES))
            robot.go_back()
        recorded = Demonstrations.from_episodes(episodes, TASK.rate)
        anchored = anchor_episodes(recorded, ["mark"] * DRIVES, range(DRIVES), TASK)
        print(describe_drift(anchored.drift))
        taught = robot.wheels.pose, robot.pose
        for name, demos in ("as recorded", recorded), ("anchored", anchored):
            controller = Controller(train(TASK, demos, seed=seed))
            for is_fresh in False, True:
                robot.wheels.pose, robot.pose = taught
                for run in range(RUNS):
                    if is_fresh or not run:
                        mark = between(robot.wheels.pose, MARK)
                    key = f"{name}, marked {'for each run' if is_fresh else 'once'}"
                    results.setdefault(key, []).append(succeeds(robot, controller, mark))
    for key, runs in results.items():
        good, misses = np.transpose(runs)
        print(f"{key}: {good.sum():.0f} of {len(runs)}, median end error {np.median(misses):.2f} m")


if __name__ == "__main__":
    main()
