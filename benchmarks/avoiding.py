"""Many ways: D3IL's Avoiding task, from its 96 human demonstrations of 24 ways between pillars.

    python benchmarks/avoiding.py FOLDER

FOLDER is `data/avoiding/data` of allenzren/d3il on GitHub (Jia et al. 2024). D3IL's own simulator
is not run. The arm is a linear model that is fitted here to the recorded targets and positions,
apart from the product's own fit, and a run collides if its rod comes to touch a pillar.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np

from phaseformer_core import Controller, Demonstrations, load_recipe, train
from phaseformer_core.task import Action, Entity, Task

RATE = 1 / 0.035
TASK = Task("avoiding", RATE, {"rod": Entity("point")}, "rod", Action("position", (0, -1), (1, 1)))
ROWS = {-0.1: [0.5], 0.08: [0.425, 0.575], 0.26: [0.35, 0.5, 0.65]}  # of pillars: y, and each x
PILLARS = np.array([(x, y, 0.03 if y < 0 else 0.025) for y, xs in ROWS.items() for x in xs])
ROD, FINISH, ORDER, SEEDS = 0.01, 0.35, 4, 5


class Arrays(pickle.Unpickler):
    """The files are pickles, so nothing but arrays is let through."""

    def find_class(self, module, name):
        if module.startswith("numpy") and name in ("_reconstruct", "ndarray", "dtype", "scalar"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"{module}.{name} is no array")


def read(folder):
    def episode(path):
        with path.open("rb") as file:
            robot = Arrays(file).load()["robot"]
        return robot["c_pos"][:, :2], robot["des_c_pos"][:, :2]

    return Demonstrations.from_episodes(map(episode, sorted(folder.glob("*.pkl"))), RATE)


def recent(states, targets):
    """The last few positions and targets, less the present position: (2, 2 ORDER)."""
    return (np.vstack([states[-ORDER:], targets[-ORDER:]]) - states[-1]).T


def fit_arm(demos):
    """For each axis, the weights of `recent` that give the next step."""
    pairs = [
        (recent(states[:end], targets[:end]), states[end] - states[end - 1])
        for states, targets in demos
        for end in range(ORDER, len(states))
    ]
    inputs, steps = (np.array(part) for part in zip(*pairs, strict=True))
    return np.array([np.linalg.lstsq(inputs[:, i], steps[:, i], rcond=None)[0] for i in (0, 1)])


def run(controller, route, arm, start):
    controller.reset(route=route)
    states, targets = [start] * ORDER, [start] * ORDER
    while not (step := controller.step(states[-1])).done:
        targets.append(step.action)
        states.append(states[-1] + (arm * recent(states, targets)).sum(axis=1))
    return np.array(states)


def clearance(states):
    return (np.linalg.norm(states[:, None] - PILLARS[:, :2], axis=2) - PILLARS[:, 2] - ROD).min()


def way(states):
    return tuple(
        np.searchsorted(xs, states[(states[:, 1] > y).argmax(), 0]) for y, xs in ROWS.items()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    demos = read(parser.parse_args().folder)
    arm = fit_arm(demos)
    print(f"{len(demos)} demonstrations of {len({way(states) for states, _ in demos})} ways")
    for recipe in "default", "trackless":
        for seed in range(SEEDS):
            controller = Controller(train(TASK, demos, load_recipe(recipe, TASK), seed))
            runs = [run(controller, route, arm, demos.states[0]) for route in controller.routes]
            good = [s for s in runs if clearance(s) > 0 and s[:, 1].max() > FINISH]
            print(
                f"{recipe}, seed {seed}: {len(good)} of {len(runs)} routes succeed, by "
                f"{len(set(map(way, good)))} ways; least clearance "
                f"{1000 * min(map(clearance, runs)):.1f} mm"
            )


if __name__ == "__main__":
    main()
