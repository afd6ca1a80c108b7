"""Commands beyond a limit that couples v and ω are read as what the base did."""

import numpy as np
import pytest
from scripted import drive, noted, read, replay_error

KEYS = [(1, 0, 0), (2, 0.5, 0), (1.5, 0.5, 1), *[(1.5, 0.5, 0), (0.5, 0.5, -1)] * 8, (3, 0, 0)]


def slowed(v, turn):
    share = 0.3 / max(abs(v) + 0.117 * abs(turn), 0.3)
    return v * share, turn * share


def each_wheel(v, turn):
    left, right = np.clip([v - 0.25 * turn, v + 0.25 * turn], -0.4, 0.4)
    return (left + right) / 2, (right - left) / 0.5


@pytest.mark.parametrize("options", [{}, {"sparse": True}, {"noise": 0.003}, {"delay": 0.3}])
@pytest.mark.parametrize("limit", [slowed, each_wheel])
def test_the_actions_add_up_to_the_drive(limit, options):
    demos = read(drive(KEYS, limit=limit, **options))
    true = sum(seconds * np.array(limit(v, turn)) for seconds, v, turn in KEYS)
    assert demos.actions.sum(axis=0) / 10 == pytest.approx(true, rel=0.03)
    assert replay_error(demos.states, demos.actions) < 0.06 + 0.4 * options.get("delay", 0)


@pytest.mark.parametrize("options", [{"delay": 0.5}, {"acceleration": 0.5}, {"noise": 0.01}])
def test_a_sluggish_base_has_no_limit(options):
    demos = read(drive(KEYS, **options))
    assert demos.actions.max(axis=0).tolist() == [0.5, 1] and not noted(demos, "fell short")


def test_a_gain_is_no_limit_and_is_left_to_training():
    script = (1, 0, 0), (2, -0.2, 0), (0.7, 0.6, -0.5), (4, 0.6, 1), (4, 0, 0)
    demos = read(drive(script, limit=lambda v, turn: (0.7 * v, 0.7 * turn), delay=0.5))
    assert demos.actions.max(axis=0).tolist() == [0.6, 1] and not noted(demos, "fell short")
