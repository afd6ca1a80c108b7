"""What a policy is trained on and keeps of its routes: tracks, or the demonstrations themselves."""

from typing import NamedTuple

import numpy as np

from ..datasets.demonstrations import Demonstrations
from ..errors import InputError
from ..geometry import wrap
from ..recipe import Recipe
from ..routes.pauses import drop_pauses
from ..routes.teaching import Teaching, Track
from ..runtime.policy_file import MAX_WAYS, Way
from ..runtime.state import MAX_STARTS
from ..task import Task
from .envelope import Coverage, cover_with_paths

MAX_INPUT_WAYS = 64  # that a network with no track is told apart by an input


class RouteTables(NamedTuple):
    examples: Demonstrations  # what the network is trained on
    example_ways: np.ndarray  # the way of each of those episodes
    moving: Demonstrations  # the demonstrations, as limits are taken from them
    ways: tuple[Way, ...]
    coverage: Coverage
    tensors: dict[str, np.ndarray]


def tabulate_routes(teaching: Teaching, recipe: Recipe) -> RouteTables:
    most = MAX_WAYS if recipe.inputs.track else MAX_INPUT_WAYS
    if (count := len(set(teaching.names))) > most:
        raise InputError(f"{count:,} routes are named, and {most:,} fit one policy; train several")
    return _from_tracks(teaching) if recipe.inputs.track else _from_steps(teaching, recipe)


def _from_tracks(teaching: Teaching) -> RouteTables:
    task, moving = teaching.task, teaching.as_demonstrations(teaching.trajectories)
    tracks = _most_used(teaching)
    pairs = ((track.consensus.states, track.consensus.actions) for track in tracks)
    examples = Demonstrations.from_episodes(pairs, task.rate)
    states, episode_ways = examples.states.copy(), np.full(len(moving), -1)
    states[:, task.angle_columns] = wrap(states[:, task.angle_columns])
    for number, track in enumerate(tracks):
        episode_ways[track.way.members] = number
    tensors = {"track_states": states, "track_actions": examples.actions}
    tensors = {name: values.astype(np.float32) for name, values in tensors.items()}
    coverage = Coverage(max(track.consensus.spread for track in tracks), is_added=True)
    ways = tuple(_described(task, track) for track in tracks)
    tensors |= _starts(task, moving, episode_ways)
    return RouteTables(examples, np.arange(len(tracks)), moving, ways, coverage, tensors)


def _most_used(teaching: Teaching) -> list[Track]:
    """As many tracks as fit, with the first of every name among them."""
    tracks = teaching.tracks
    names = [teaching.names[track.way.members[0]] for track in tracks]
    firsts = np.unique(names, return_index=True)[1]
    counts = np.array([len(track.way.members) for track in tracks], float)
    counts[firsts] = np.inf
    return [tracks[i] for i in np.sort(np.argsort(-counts, kind="stable")[:MAX_WAYS])]


def _described(task: Task, track: Track) -> Way:
    """The goal counts only on the last approach, since a lap or a detour may pass it before."""
    consensus, steps = track.consensus, len(track.consensus.states)
    waits = tuple((first, wait.steps(task.rate)) for first, wait in consensus.waits)
    away = np.flatnonzero(_goal_distances(task, consensus.states) > 2).max(initial=0)
    goal_from = min(max([away, *map(sum, waits)]) / (steps - 1), 1.0)
    return Way(track.way.route, float(goal_from), steps, waits, tuple(consensus.corrections))


def _from_steps(teaching: Teaching, recipe: Recipe) -> RouteTables:
    task, demos = teaching.task, teaching.corrected
    names, labels = _input_ways(teaching, recipe)
    if recipe.augmentation.drop_pauses:
        demos = drop_pauses(task, demos)
    # Round trips must not end where they begin.
    is_loop = np.median(_goal_distances(task, demos.states[demos.episode_starts])) < 2
    goes_on = recipe.phase.clock == "filter" and _goes_on_past_the_goal(teaching, demos)
    ways = tuple(Way(name, 1.0 if goes_on else 0.5 * bool(is_loop)) for name in names)
    paths, coverage = cover_with_paths(task, demos, teaching.scales)
    tensors = {"paths": paths} | _starts(task, demos, labels)
    return RouteTables(demos, labels, demos, ways, coverage, tensors)


def _goes_on_past_the_goal(teaching: Teaching, demos: Demonstrations) -> bool:
    """Whether most demonstrations still have work to do there, such as letting go."""
    task, scales, afterwards = teaching.task, teaching.scales, []
    for states, _ in demos:
        there = np.flatnonzero(_goal_distances(task, states) < 1)
        robot = states[there[0] if len(there) else -1 :, task.robot_columns] / scales.units
        afterwards.append(np.linalg.norm(np.ptp(robot, axis=0)))
    return bool(np.median(afterwards) > scales.length / 2)


def _input_ways(teaching: Teaching, recipe: Recipe) -> tuple[list[str], np.ndarray]:
    """The route of each way that the network is told of, and the way of each demonstration.

    Names that were given are always told. Ways that were found are, if the recipe asks and there
    are enough demonstrations of each to learn it.
    """
    use_found = recipe.inputs.route and not teaching.is_scattered
    ways = teaching.ways if use_found and len(teaching.ways) <= MAX_INPUT_WAYS else teaching.routes
    labels = np.zeros(len(teaching.names), int)
    for number, way in enumerate(ways):
        labels[way.members] = number
    return [way.route for way in ways], labels


def _starts(task: Task, demos: Demonstrations, ways: np.ndarray) -> dict[str, np.ndarray]:
    """At least one of every way, and the rest by chance. `ways` is -1 for an episode left out."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(ways >= 0))
    firsts = order[np.unique(ways[order], return_index=True)[1]]
    chosen = np.append(firsts, order[~np.isin(order, firsts)])[:MAX_STARTS]
    # Of starts that are equally near, the first is taken, so the most used way comes first.
    chosen = chosen[np.lexsort((chosen, ways[chosen]))]
    starts = demos.states[demos.episode_starts[chosen]].astype(float)
    starts[:, task.angle_columns] = wrap(starts[:, task.angle_columns])
    tensors = {"starts": starts[:, task.robot_columns], "start_routes": ways[chosen]}
    return {name: values.astype(np.float32) for name, values in tensors.items()}


def _goal_distances(task: Task, states: np.ndarray) -> np.ndarray:
    """From each state to the nearest goal's position, in tolerances."""
    if not task.goal:
        return np.full(len(states), np.inf)
    space = task.entities[task.goal.entity].space
    goals = space.positions(task.goals_in(states))
    places = space.positions(states[:, None, task.columns(task.goal.entity)])
    return np.linalg.norm(places - goals, axis=2).min(axis=1) / task.goal.tolerance
