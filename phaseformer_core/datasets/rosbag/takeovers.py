"""Cuts out of a bag what a policy drove, and marks what a person drove to correct it."""

from collections.abc import Iterator

import numpy as np

from ...robot.route_state import RouteState
from ...task import Task
from ..demonstrations import EpisodeLabel
from ..notes import Notes
from .frames import to_task_frame
from .policy_states import is_running
from .run import Run
from .topics import streams_of
from .track import Track

# A state is not heard at quite the time of its commands, and a stop is sent several times.
BEFORE, AFTER = 0.1, 0.2  # s


def split_at_policy(run: Run, task: Task, notes: Notes) -> Iterator[Run]:
    """The stretches in which the policy did not drive."""
    if not run.policy:
        yield run
        return
    # A bag that opens with a stop may have begun during the run.
    opening = RouteState("running" if run.policy[0][1].state.startswith("stopped") else "idle")
    times, states = zip((-np.inf, opening), *run.policy, (np.inf, RouteState("idle")), strict=True)
    changes = np.diff([False, *map(is_running, states)])
    began, ended = np.flatnonzero(changes).reshape(-1, 2).T
    notes.add("runs of the policy left out, as they are no demonstrations: #", len(began))
    yield run.between(-np.inf, times[[*began, -1][0]] - BEFORE)
    for stop, start in zip(ended, [*began[1:], -1], strict=False):
        stretch = run.between(times[stop] + AFTER, times[start] - BEFORE)
        taken_over, resumed = states[stop].state == "stopped: takeover", states[start].resumed
        if taken_over and resumed:
            yield _as_correction(stretch, states[stop], task)
        else:
            yield stretch._replace(is_mid_route=taken_over or resumed)


def _as_correction(run: Run, policy: RouteState, task: Task) -> Run:
    """Labelled with the route that it interrupted, and in the frame of that run."""
    tracks, streams = run.tracks, streams_of(task)
    if policy.origin:
        tracks = {
            role: Track(times, to_task_frame(values, streams[role], policy.origin))
            for role, (times, values) in tracks.items()
        }
    return run._replace(tracks=tracks, label=EpisodeLabel(policy.route * policy.is_named, True))
