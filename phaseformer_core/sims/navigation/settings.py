"""The keys of a task's `simulator` of kind `navigation`."""

from typing import Annotated

from msgspec import Meta

from ...settings import Fraction, NonNegative, Number, Positive, Settings
from ...task import Pose


class Disturbances(Settings, frozen=True):
    """What a real base adds between the policy and the floor."""

    delay: Annotated[float, Meta(ge=0, le=10)] = 0.0  # s, from command to wheels
    noise: NonNegative = 0.0  # σ of the reported pose, in m and in rad
    acceleration: Positive | None = None  # m/s²
    loss: Fraction = 0.0  # share of messages dropped, each way


class Route(Settings, frozen=True):
    """One way that the planner may take."""

    waypoints: tuple[tuple[Number, Number], ...]
    goal: tuple[Number, Number]


class Navigation(Settings, frozen=True):
    """A disc among boxes, each (x from, x to, y from, y to), in a walled room."""

    size: tuple[Positive, Positive]
    radius: Positive
    boxes: tuple[tuple[Number, Number, Number, Number], ...]
    start: Pose
    start_spread: tuple[NonNegative, NonNegative]  # σ of the position, σ of the heading
    routes: Annotated[tuple[Route, ...], Meta(min_length=1)]
    goal_spread: NonNegative  # σ of the planned end points
    goal_radius: Positive  # a run that ends this near a route's goal succeeds
    steps: Annotated[int, Meta(ge=2, le=1000)] = 50  # of a planned demonstration
    waypoint_spread: NonNegative = 0.3
    goal_heading: Number | None = None
    disturbances: Disturbances = Disturbances()
