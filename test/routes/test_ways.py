"""Aligning demonstrations, telling their ways apart, and averaging each."""

import numpy as np
import pytest
import robots
from driving import base, demonstrations, distances, drive, episodes
from hypothesis import given
from hypothesis import strategies as st
from robots import WHEELED

from phaseformer_core import Demonstrations, EpisodeLabel, InputError
from phaseformer_core.routes.diagnosis import describe, diagnose
from phaseformer_core.routes.summary import find_routes
from phaseformer_core.routes.teaching import Teaching
from phaseformer_core.routes.warping import align
from phaseformer_core.task import Action, Entity, Task

ROD = Task("rod", 20, {"rod": Entity("point")}, "rod", Action("position", (-9, -9), (9, 9)))


@given(st.integers(2, 700), st.integers(2, 700), st.integers(0, 2**32))
def test_an_alignment_covers_both_paths_in_order(count, other, seed):
    random = np.random.default_rng(seed)
    first, last = align(*(random.normal(size=(n, 2)).cumsum(axis=0) for n in (count, other)))
    assert (first[0], last[-1]) == (0, other - 1) and (first <= last).all()
    assert set(first[1:] - last[:-1]) <= {0, 1}


@given(st.integers(1, 40), st.floats(-0.5, 0.5))
def test_laps_are_aligned_lap_by_lap_at_any_pace(laps, uneven):
    shares = np.linspace(0, 1, 270 * laps)
    turns = [laps * shares, laps * (shares + uneven * shares * (1 - shares))]
    a, b = (np.column_stack([np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)]) for t in turns)
    assert np.abs(turns[1][align(a, b)[0]] - turns[0]).max() < 0.02


def test_27_ways_between_pillars_are_kept_apart():
    random, shares = np.random.default_rng(0), np.linspace(0, 4, 90)
    sides = np.array(np.meshgrid(*[[-0.15, 0, 0.15]] * 3)).reshape(3, -1).T.repeat(3, axis=0)
    paths = [
        np.column_stack([shares / 4, np.interp(shares, range(5), [0, *row, 0])])
        for row in random.normal(sides, 0.008)
    ]
    demos = Demonstrations.from_episodes([(path, path) for path in paths], ROD.rate)
    tracks = Teaching(ROD, demos).tracks
    assert (
        sorted(track.way.members.tolist() for track in tracks)
        == np.arange(81).reshape(-1, 3).tolist()
    )
    for track in tracks:
        states = track.consensus.states
        passed = np.interp([0.25, 0.5, 0.75], *states.T)
        assert passed == pytest.approx(sides[track.way.members[0]], abs=0.025)
    assert len(find_routes(demos, ROD)) == 27


@pytest.mark.parametrize("length", [6, 150])
def test_two_sides_of_a_post_are_two_ways_on_a_route_of_any_length(length):
    def passing(side, seed):
        marks = [(length - 4, 0), (length - 3, 0.3 * side), (length - 2, 0.3 * side), (length, 0)]
        return episodes(marks, 3, seed)

    tracks = Teaching(WHEELED, demonstrations(passing(1, 0), passing(-1, 1))).tracks
    assert sorted(track.way.members.tolist() for track in tracks) == [[0, 1, 2], [3, 4, 5]]
    assert min(distances([(length - 2.5, 0)], t.consensus.states)[0] for t in tracks) > 0.25


def test_a_drive_that_swerved_once_is_averaged_everywhere_else():
    line = [(x, 0) for x in range(2, 42, 2)]
    swerved = episodes([*line[:3], (8, 1), *line[4:]], 1, 1, spread=0.05)
    main, lone = Teaching(WHEELED, demonstrations(episodes(line, 9, spread=0.05), swerved)).tracks
    assert abs(main.consensus.states[:, 1]).max() < 0.1 < 0.8 < lone.consensus.states[:, 1].max()
    own, mean = (s[s[:, 0] > 14, 1].std() for s in (swerved[0][0], lone.consensus.states))
    assert mean < 0.5 * own


def test_inspect_lists_the_shared_wait_apart_from_the_hesitations():
    marks = [(6, 0, 5), (12, 1), (18, 0)]
    hasty = episodes([(6, 0), *marks[1:]], 1, 1)
    demos = demonstrations(episodes(marks, 6, hesitations=0.04, spread=0.1), hasty)
    facts = diagnose(demos, WHEELED, find_routes(demos, WHEELED))
    (wait,) = facts["waits"]
    assert (wait["seconds"], *wait["position"]) == pytest.approx((5, 6, 0), abs=0.2)
    assert wait["episodes"] == [1, 2, 3, 4, 5, 6]
    assert len(facts["hesitations"]) >= 4 and max(h["seconds"] for h in facts["hesitations"]) < 4
    assert "Wait " in describe(facts) and "Hesitation " in describe(facts)


def test_a_wait_that_few_make_is_dropped():
    demos = demonstrations(episodes([(3, 0, 5), (6, 0)], 2), episodes([(3, 0), (6, 0)], 3, 1))
    routes = find_routes(demos, WHEELED)
    assert not routes.waits and [pause.episodes for pause in routes.hesitations] in (
        [(0,), (1,)],
        [(1,), (0,)],
    )


def test_names_are_kept_apart_and_the_rest_are_numbered():
    line, bend = episodes([(4, 0)], 2), episodes([(2, 0), (4, 2)], 2)
    demos = demonstrations((line, EpisodeLabel("1")), (line + bend, EpisodeLabel("dock")), bend)
    assert [way.route for way in Teaching(WHEELED, demos).ways] == ["1", "dock", "dock", "2"]


def test_corrections_alone_are_refused():
    with pytest.raises(InputError, match="all corrections"):
        Teaching(WHEELED, demonstrations((episodes([(2, 0)]), EpisodeLabel(is_correction=True))))


def corrected(shown, start, marks):
    correction = drive(base(start), marks, np.random.default_rng(0), spread=0)
    return Teaching(WHEELED, demonstrations(shown, ([correction], EpisodeLabel("", True))))


def test_backing_up_on_a_lap_skips_no_lap():
    lap = [(4, 0), (4, 3), (0, 3), (0, 0)]
    teaching = corrected(episodes(lap * 2), (3, 0, 0), [(2, 0, 0, -1)])
    (track,) = teaching.tracks
    assert not track.consensus.corrections and track.consensus.states[-1, 2] > 10
    assert "was not used" in teaching.notes[0]


@pytest.mark.parametrize(("start", "end"), [(1, 4.03), (1, 3.97), (3.97, 7), (4.03, 7)], ids=str)
def test_a_correction_that_begins_or_ends_at_a_station_keeps_its_wait(start, end):
    marks = [((start + end) / 2, 0.5), (end - 0.6, 0), (end, 0)]
    (track,) = corrected(episodes([(4, 0, 5), (9, 0)]), (start, 0, 0), marks).tracks
    assert len(track.consensus.corrections) == 1
    assert [wait.seconds for _, wait in track.consensus.waits] == pytest.approx([5], abs=0.3)


def test_a_slow_base_that_is_driven_loosely_has_one_way_and_its_wait():
    shown = episodes([(2, 0), (4, 1, 5), (5, 3)], 8, speed=0.12, spread=0.08)
    routes = find_routes(demonstrations(shown), WHEELED)
    assert len(routes) == 1 and [len(wait.episodes) for wait in routes.waits] == [8]


def test_a_wait_that_most_make_is_kept_among_many_that_all_do():
    stations = [(x, 0, 3) for x in range(2, 14, 2)]
    demos = demonstrations(
        episodes([*stations, (14, 0, 3), (16, 0)], 2), episodes([*stations, (16, 0)], 1, 1)
    )
    assert [len(wait.episodes) for wait in find_routes(demos, WHEELED).waits] == [3] * 6 + [2]


def test_a_track_brakes_to_the_end_of_recordings_that_were_cut_in_motion():
    (track,) = Teaching(WHEELED, robots.driven([(6, 1, 0)])).tracks
    speeds = track.consensus.actions[:, 0]
    assert speeds[:45] == pytest.approx(1) and np.abs(np.diff(speeds)).max() < 0.1
    assert speeds.sum() / 10 == pytest.approx(track.consensus.states[-1, 0]) == pytest.approx(5.9)
