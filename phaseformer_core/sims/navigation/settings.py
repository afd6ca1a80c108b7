"""The keys of a task's `simulator` of kind `navigation`."""

import math
from typing import Annotated

from msgspec import Meta

from ...datasets.demonstrations import check_route_name
from ...settings import Fraction, NonNegative, Number, Positive, Settings
from ...task import Pose

Point = tuple[Number, Number]
Box = tuple[Number, Number, Number, Number]  # x from, x to, y from, y to
LONGEST_ROUTE = 20_000  # m


class Disturbances(Settings, frozen=True):
    """What a real base adds between the policy and the floor."""

    delay: Annotated[float, Meta(ge=0, le=10)] = 0.0  # s, from command to wheels
    noise: NonNegative = 0.0  # σ of the reported pose, in m and in rad
    acceleration: Positive | None = None  # m/s²
    loss: Fraction = 0.0  # share of messages dropped, each way


class Laser(Settings, frozen=True):
    """A planar scanner. The defaults are close to a TurtleBot3's."""

    reach: Annotated[float, Meta(gt=0, le=1000)] = 3.5  # m
    nearest: NonNegative = 0.12  # m; anything nearer gives no return
    beams: Annotated[int, Meta(ge=2, le=10_000)] = 360
    span: Annotated[float, Meta(ge=0.01, le=6.284)] = math.tau  # rad, about the laser's x axis
    rate: Positive = 5.0  # Hz
    mounting: Pose = (0.0, 0.0, 0.0)  # in the base's frame
    noise: Annotated[float, Meta(ge=0, le=1)] = 0.015  # σ of a range, m
    blocked: Fraction = 0.0  # share of the beams with no return, in sectors drawn for each scan
    clutter: Fraction = 0.0  # the same, with a return from something nearer that is not there


class Drift(Settings, frozen=True):
    """The most by which the wheels are off."""

    distance: Annotated[float, Meta(ge=0, le=50)] = 0.0  # %
    turn: Annotated[float, Meta(ge=0, le=180)] = 0.0  # degrees in a full turn
    veer: Annotated[float, Meta(ge=0, le=180)] = 0.0  # degrees in 10 m
    slip: Annotated[float, Meta(ge=0, le=1)] = 0.0  # σ, in m and in rad, over 1 m or 1 rad
    arbitrary_frame: bool = True  # otherwise odometry begins at the true pose


class Furniture(Settings, frozen=True):
    """Boxes that stand as given in demonstrations, and of which some have moved in a run."""

    boxes: tuple[Box, ...]
    moved: Fraction = 0.0  # the share that has
    by: NonNegative = 0.5  # m at most, along each axis


class Person(Settings, frozen=True):
    """Walks to and fro along `path`. One who `steps_in` waits at its start, and walks it once."""

    path: Annotated[tuple[Point, ...], Meta(min_length=2)]
    speed: Positive = 1.0  # m/s
    radius: Positive = 0.2
    stays: NonNegative = 2.0  # s at an end
    steps_in: Positive | None = None  # when the robot is this near the end of `path`
    berth: NonNegative = 0.7  # m that the person leaves to the robot


class Driving(Settings, frozen=True):
    """A simulated person demonstrates the routes, in place of the planner."""

    speed: Annotated[float, Meta(ge=0.02, le=1)] = 0.5  # m/s
    corner_radius: NonNegative = 0.8
    drives: Annotated[int, Meta(ge=1, le=1000)] = 5  # of each route, unless a number is asked for


class Route(Settings, frozen=True):
    """One way that the expert may take."""

    waypoints: tuple[Point, ...]
    goal: Point
    name: str = ""

    def __post_init__(self) -> None:
        if self.name:
            check_route_name(self.name, "`name`")


class Navigation(Settings, frozen=True):
    """A disc among boxes, each (x from, x to, y from, y to), in a walled room."""

    size: tuple[Positive, Positive]
    radius: Positive
    boxes: tuple[Box, ...]
    start: Pose
    start_spread: tuple[NonNegative, NonNegative]  # σ of the position, σ of the heading
    routes: Annotated[tuple[Route, ...], Meta(min_length=1)]
    goal_spread: NonNegative  # σ of the planned end points
    goal_radius: Positive  # a run that ends this near a route's goal succeeds
    steps: Annotated[int, Meta(ge=2, le=1000)] = 50  # of a planned demonstration
    waypoint_spread: NonNegative = 0.3
    goal_heading: Number | None = None
    disturbances: Disturbances = Disturbances()
    laser: Laser | None = None
    drift: Drift | None = None
    furniture: Furniture = Furniture(())
    people: Annotated[tuple[Person, ...], Meta(max_length=256)] = ()
    driver: Driving | None = None

    def __post_init__(self) -> None:
        for route in self.routes if self.driver else ():
            corners = self.start[:2], *route.waypoints, route.goal
            if not 0.01 <= sum(map(math.dist, corners, corners[1:])) <= LONGEST_ROUTE:
                raise ValueError(f"a `driver` needs `routes` of 0.01 to {LONGEST_ROUTE:,} m")
