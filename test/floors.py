"""Small floors with a laser and drifting wheels, and drives on them."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from phaseformer_core import Demonstrations, EpisodeLabel, load_task, make_simulator
from phaseformer_core.localisation.poses import between_poses
from phaseformer_core.sims.base import Shown, join_shown
from phaseformer_core.sims.navigation.course import lay_course

# Two rooms, joined by a doorway at x = 5 that is 0.6 m wide.
ROOMS = {
    "kind": "navigation",
    "size": [9, 5],
    "radius": 0.2,
    "boxes": [
        [5, 5.1, 0, 1.2],
        [5, 5.1, 1.8, 5],
        [0, 0.6, 2.4, 3.4],
        [2.4, 3, 0, 0.5],
        [8.3, 9, 0, 0.7],
    ],
    "start": [1.2, 1.5, 0],
    "start_spread": [0.02, 0.02],
    "routes": [{"waypoints": [[7, 1.5]], "goal": [7, 4]}],
    "goal_spread": 0,
    "goal_radius": 0.05,
    "driver": {"speed": 0.4},
    "disturbances": {"delay": 0.1, "acceleration": 0.8},
    "laser": {"blocked": 0.2},
    "drift": {"distance": 2, "turn": 3, "veer": 3},
}


def floor(task="wheeled", tolerance=None, moves=None, **keys):
    simulator = make_simulator(
        structs.replace(load_task(task), simulator=ROOMS | keys, tolerance=tolerance)
    )
    if moves:
        simulator.courses = [lay_course(simulator.settings.start, moves)]
    return simulator


def drive(simulator, seed, route="", is_correction=False):
    """One demonstration, and the true poses."""
    simulator.demonstration, rows = seed, []
    observation = simulator.reset(seed)
    while not simulator.expert_is_done:
        assert not simulator.failure
        rows.append((observation, action := simulator.expert(), simulator.state, simulator.scan()))
        observation = simulator.step(action)
    simulator.demonstration = None
    states, actions, truth, scans = zip(*rows, strict=True)
    demos = join_shown([Shown(np.array(states), np.array(actions), scans)], simulator.task.rate)
    return replace(demos, labels=(EpisodeLabel(route, is_correction),)), np.array(truth)


def joined(drives):
    """Of the results of `drive`: the demonstrations, and the true pose at every step."""
    parts, truths = zip(*drives, strict=True)
    demos = Demonstrations.from_episodes(
        [episode for part in parts for episode in part],
        parts[0].rate,
        labels=[part.labels[0] for part in parts],
        scans=[part.scans[0] for part in parts],
    )
    return demos, np.concatenate(truths)


def frame_error(states, truth):
    """The most by which poses are off, as seen from the first."""
    errors = between_poses(states[0], states) - between_poses(truth[0], truth)
    return np.hypot(*errors.T[:2]).max()
