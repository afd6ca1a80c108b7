"""Choosing, pausing and resuming a route, and telling a policy's driving from a person's."""

import pytest
import robots
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from phaseformer_core import Controller, InputError
from phaseformer_core.localisation.origin import anchor_of, route_anchors
from phaseformer_core.robot.handover import Handovers
from phaseformer_core.robot.route_state import RouteState
from phaseformer_core.robot.supervisor import LET_GO, STOPS, Supervisor

SECOND = 10**9
OUT = [(6, 0.5, 0)]
RUNNING = RouteState("running", driving=True, leg=1)
TAKEN = RouteState("stopped: takeover", leg=1)
RESUMED = RouteState("running", driving=True, leg=2, resumed=True)


@pytest.fixture(scope="module")
def policy():
    """`back` begins where `out` ends, and has most of the demonstrations' starts beside `side`."""
    routes = {"out": OUT, "back": [(6, -0.5, 0)], "side": [(4, 0.5, 0.4)]}
    starts = {"back": (3, 0, 0), "side": (3, 0, 0)}
    return robots.trained(robots.WHEELED, robots.named_routes(routes, starts), 50)


def supervised(policy, pose, route=""):
    supervisor = Supervisor(Controller(policy), lambda _: None, int)
    supervisor.choose(route)
    supervisor.observe(pose, 1.0, 1.0)
    return supervisor


def under_way(policy, route=""):
    supervisor = supervised(policy, (0, 0, 0), route)
    supervisor.start()
    supervisor.act((0, 0, 0), 0.1, 1.0)
    return supervisor


def test_the_mark_stays_at_the_origin_when_most_routes_begin_elsewhere(policy):
    assert anchor_of(policy) == robots.WHEELED.origin


def test_each_route_has_its_mark_at_its_own_start(policy):
    anchors = route_anchors(policy)
    assert set(anchors) == {"out", "back", "side"} and anchors["out"] == robots.WHEELED.origin
    assert anchors["back"] == pytest.approx((3, 0, 0), abs=0.1)


@pytest.mark.parametrize(
    ("pose", "route", "expected"),
    [
        ((0, 0, 0), "", ""),
        ((3, 0, 0), "", "several routes begin here; set `route` to one of back, side"),
        ((3, 0, 0), "side", ""),
        ((0, 0, 0), "side", "from the start of route side"),
    ],
)
def test_a_start_needs_one_route_that_begins_here(policy, pose, route, expected):
    refusal = supervised(policy, pose, route).refusal(1.0)
    assert expected in refusal and bool(refusal) == bool(expected)


def test_a_route_is_chosen_between_runs_and_does_not_change_on_resuming(policy):
    supervisor = under_way(policy)
    with pytest.raises(InputError, match="moving"):
        supervisor.choose("back")
    supervisor.stop("paused")
    assert not supervisor.resume_refusal(1.0)
    supervisor.choose("back")
    assert "is on route out, not back" in supervisor.resume_refusal(1.0)


def test_resuming_waits_for_the_person_a_fresh_pose_and_the_route(policy):
    supervisor, later = under_way(policy), 1.01 + LET_GO
    supervisor.take_over(1.0)
    assert "still driving" in supervisor.resume_refusal(1.1)
    assert "no observation" in supervisor.resume_refusal(later)
    supervisor.observe((1.5, 4, 0), later, later)
    assert "m from route out" in supervisor.resume_refusal(later)
    supervisor.observe((1.5, 0.02, 0), later, later)
    assert not supervisor.resume_refusal(later)
    supervisor.resume()
    supervisor.act((1.5, 0.02, 0), 0.1, later)
    assert supervisor.running and supervisor.phase == pytest.approx(0.5, abs=0.1)


def test_a_policy_counts_as_driving_until_its_last_stop_has_arrived(policy):
    supervisor = under_way(policy)
    supervisor.take_over(1.0)
    for tick in range(1, STOPS):
        supervisor.tick(now := 1 + 0.025 * tick, now)
        assert not supervisor.route_state(now, None).is_taken_over
    state = supervisor.route_state(now + 0.1, None)
    assert state.is_taken_over and (state.route, state.is_named) == ("out", True)


def test_the_number_of_an_unnamed_route_is_no_name():
    supervisor = supervised(Controller.load("nav_single_path").policy, (0, 0, 0), "1")
    supervisor.start()
    state = supervisor.route_state(1.0, None)
    assert (state.route, state.is_named) == ("1", False)


@given(st.integers(-(10**6), 10**6), st.floats(0, 0.09), st.floats(0, 3))
def test_a_correction_ends_between_the_two_drivers_whatever_the_skew_and_delay(skew, usual, late):
    handovers = Handovers()

    def hear(state, at, delay):
        sent = (at + skew) * SECOND
        return handovers.hear(replace(state, since=sent, stamp=sent), int((at + delay) * SECOND))

    hear(RUNNING, 10, usual)
    assert hear(TAKEN, 11, usual).taken_over
    assert not any(hear(TAKEN, 12, usual))
    handover = hear(RESUMED, 13, late)
    assert handover.resumed and 13 - LET_GO < handover.policy_since / SECOND < 13


@pytest.mark.parametrize(
    "ending",
    [
        replace(RESUMED, resumed=False),
        replace(RESUMED, leg=3),
        replace(RESUMED, origin=(1.0, 0.0, 0.0)),
        replace(TAKEN, origin=(1.0, 0.0, 0.0)),
        RouteState("idle"),
    ],
    ids=["start", "a missed run", "resumed from a new mark", "a new mark", "a restarted node"],
)
def test_any_other_end_of_a_takeover_is_no_correction(ending):
    handovers = Handovers()
    *_, last = (handovers.hear(state, 0) for state in (RUNNING, TAKEN, ending))
    assert last.lapsed and not last.resumed


def test_a_takeover_that_began_before_the_recorder_is_not_recorded():
    handovers = Handovers()
    assert not any(handovers.hear(TAKEN, 0).taken_over for _ in range(2))
