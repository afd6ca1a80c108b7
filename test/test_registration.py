"""Demonstrations are brought into one frame by their scans."""

from dataclasses import replace

import numpy as np
import pytest
from floors import drive, floor, frame_error, joined
from msgspec import structs

from phaseformer_core import Scans, load_demonstrations, load_task, register
from phaseformer_core.localisation.localiser import Localiser
from phaseformer_core.localisation.poses import between_poses, compose_poses

WHEELED = load_task("wheeled")
CORRIDOR = {"size": [24, 2], "boxes": [], "start": [1.2, 1, 0]}


def to(*corners, **keys):
    return floor(routes=[{"waypoints": list(corners[:-1]), "goal": corners[-1]}], **keys)


@pytest.fixture(scope="module")
def taught():
    return [drive(floor(), seed, "out") for seed in range(2)]


def test_forks_onward_routes_and_corrections_share_one_frame_after_reboots(taught):
    fork = drive(to([3.5, 1.5], [3.5, 4]), 2, "fork")
    onward = drive(to([8.2, 4], [8.2, 2], start=[7, 4, 0]), 3, "onward")
    arriving = drive(to([4, 1.5], [7, 1.5], start=[4, 4.2, -1.57]), 4, "arriving")
    detour = drive(to([3, 2.1], [4, 1.5], [4.5, 1.5], start=[2, 1.5, 0.5]), 5, "out", True)
    demos, truth = joined([*taught, detour, fork, onward, arriving])
    registered = register(WHEELED, demos)
    assert frame_error(demos.states, truth) > 5 and frame_error(registered.states, truth) < 0.04
    assert (registered.labels, registered.notes, registered.scans) == (demos.labels, (), ())
    assert registered.states[0] == pytest.approx(demos.states[0], abs=0.01)
    assert register(WHEELED, registered) is registered
    assert registered.select([0]).scan_map is registered.scan_map


def test_laps_fall_on_each_other():
    lap, block = [[10, 1.2], [10, 8], [1.2, 8], [1.2, 1.2]], [[2.5, 8.7, 2.5, 6.7]]
    simulator = to(*lap * 2, [4, 1.2], size=[11.2, 9.2], boxes=block, start=[2, 1.2, 0])
    demos, truth = joined([drive(simulator, 0)])
    registered = register(WHEELED, demos)
    assert frame_error(demos.states, truth) > 0.25 and frame_error(registered.states, truth) < 0.08
    assert len(registered.scan_map.places) < 35  # one lap's


def test_a_person_who_walks_along_neither_holds_the_robot_back_nor_is_kept():
    demos, truth = joined([drive(to([22.8, 1], **CORRIDOR), 1)])
    person = np.column_stack([np.full(30, -1.0), np.linspace(-0.25, 0.25, 30)])
    scans = Scans.of((step, np.vstack([points, person])) for step, points in demos.scans[0])
    registered = register(WHEELED, replace(demos, scans=(scans,)))
    assert frame_error(registered.states, truth) < 0.3
    walls = registered.scan_map.points()
    walls = between_poses(registered.states[0], np.column_stack([walls, walls[:, 0]]))
    assert not np.any((abs(walls[:, 1]) < 0.3) & (walls[:, 0] > 2) & (walls[:, 0] < 19))


def test_a_correction_in_a_bare_corridor_is_placed_only_if_it_is_in_the_taught_frame():
    whole = drive(to([22.8, 1], **CORRIDOR), 0)
    detour = drive(to([12, 1.4], [13.5, 1], **CORRIDOR | {"start": [10.5, 1, 0.2]}), 1, "", True)
    first = register(WHEELED, joined([whole, detour])[0])
    assert len(first) == 1 and "corrections left out" in first.notes[0]
    step = abs(whole[1][:, 0] - 10.5).argmin()
    here = compose_poses(first.states[step], between_poses(whole[1][step], detour[1][0]))
    states = compose_poses(here, between_poses(detour[0].states[0], detour[0].states))
    second = register(WHEELED, joined([whole, (replace(detour[0], states=states), detour[1])])[0])
    assert second.states[len(whole[1])] == pytest.approx(here, abs=0.05) and not second.notes


def test_a_route_somewhere_else_is_mapped_apart_and_a_bare_start_is_named(taught):
    elsewhere = drive(to([22.8, 1], **CORRIDOR | {"start": [17, 1, 0]}), 0, "far")
    registered = register(WHEELED, joined([taught[0], elsewhere])[0])
    (one, _), (other, _) = registered
    assert other[:, 0].min() > one[:, 0].max() + 5
    assert [(note[:9], note[-9:]) for note in registered.notes] == [
        ("mapped by", "episode 2"),
        ("no run ca", "episode 2"),
    ]


def test_episodes_with_no_scans_are_left_out_unless_a_route_needs_them(taught):
    demos, _ = joined(taught)
    demos = replace(demos, scans=(Scans.of([]), demos.scans[1]))
    registered = register(WHEELED, demos)
    assert len(registered) == 1 and registered.notes[0].endswith("no scans: episode 1")
    needed = register(
        WHEELED, replace(demos, labels=(demos.labels[0]._replace(route="b"), demos.labels[1]))
    )
    assert needed.scan_map is None and len(needed) == 2 and "odometry alone" in needed.notes[0]


def test_poses_on_a_map_are_left_alone(taught):
    demos, _ = joined(taught)
    assert register(structs.replace(WHEELED, fixed_frame="map"), demos) is demos


def test_a_real_turtlebot_follows_the_map_of_its_bag(public_data):
    demos = load_demonstrations(public_data / "bags/tb3-jazzy-mcap-stamped", WHEELED)
    registered = register(WHEELED, demos)
    localiser = Localiser(registered.scan_map)
    localiser.begin(localiser.search_starts(demos.scans[0][0][1], [0]), tuple(demos.states[0]))
    for step, points in demos.scans[0]:
        localiser.update(odometry := tuple(demos.states[step]), points)
        assert localiser.is_found and not localiser.has_slipped
        assert localiser.pose(odometry)[:2] == pytest.approx(registered.states[step, :2], abs=0.03)
