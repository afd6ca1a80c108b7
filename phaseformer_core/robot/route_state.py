"""What a policy node says of its route, for the recorder and the window."""

import msgspec

from ..task import Pose


class RouteState(msgspec.Struct, frozen=True):
    """JSON on `policy/route_state`. Times are in ns, by the policy node's clock."""

    state: str  # as on `policy/state`
    route: str = ""  # of the present or latest run; empty until it is known
    is_named: bool = False  # false if `route` is only the number of an unnamed route
    chosen: str = ""  # the parameter `route`
    routes: tuple[str, ...] = ()
    wait: float = 0.0  # s left of a taught wait
    driving: bool = False  # whether it sends commands, the copies of a stop included
    leg: int = 0  # how many starts and resumes there have been
    resumed: bool = False  # whether the latest leg began with `resume`
    since: int = 0  # when the latest leg began
    stamp: int = 0  # when this was sent
    origin: Pose | None = None  # a pose in the policy's frame is this composed with the topic's
    correction: Pose | None = None  # the same, where scans give it and no mark
    matched: float | None = None  # the share of the latest scan that lies on the map
    held: bool = False  # whether an obstacle is in the way

    @property
    def is_taken_over(self) -> bool:
        return self.state == "stopped: takeover" and not self.driving
