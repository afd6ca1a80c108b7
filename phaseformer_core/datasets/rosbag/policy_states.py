"""What a policy node that ran during a bag said of itself."""

import msgspec

from ...task import Pose

# In any namespace. Only the first says whether a run was started or resumed.
TOPICS = ROUTE_STATE, STATE = "/policy/route_state", "/policy/state"


class PolicyState(msgspec.Struct, frozen=True):
    """Those fields of `policy/route_state` that a reader needs."""

    state: str  # as on `policy/state`
    route: str = ""
    is_named: bool = False
    resumed: bool = False
    origin: Pose | None = None

    @property
    def is_running(self) -> bool:
        """Any state that is not known to be at rest counts."""
        return self.state != "idle" and not self.state.startswith("stopped")


def parse_state(topic: str, text: str) -> PolicyState:
    is_json = topic.endswith(ROUTE_STATE)
    return msgspec.json.decode(text, type=PolicyState) if is_json else PolicyState(text)
