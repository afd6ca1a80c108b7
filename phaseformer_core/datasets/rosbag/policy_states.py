"""What a policy node that ran during a bag said of itself."""

import msgspec

from ...robot.route_state import RouteState

# In any namespace. Only the first says whether a run was started or resumed.
TOPICS = ROUTE_STATE, STATE = "/policy/route_state", "/policy/state"


def parse_state(topic: str, text: str) -> RouteState:
    is_json = topic.endswith(ROUTE_STATE)
    return msgspec.json.decode(text, type=RouteState) if is_json else RouteState(text)


def is_running(policy: RouteState) -> bool:
    """Any state that is not known to be at rest counts."""
    return policy.state != "idle" and not policy.state.startswith("stopped")
