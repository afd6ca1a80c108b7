"""What a policy node that ran during a bag said of itself."""

from collections.abc import Iterable
from os.path import commonprefix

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


def choose_policy(topics: Iterable[str], commands: str) -> str:
    """The topic of the policy whose namespace is most like that of the `commands` topic, or ""."""

    def likeness(topic: str) -> tuple[int, bool]:
        namespace = topic.rpartition("policy/")[0]
        return len(commonprefix([namespace, commands])), topic.endswith(ROUTE_STATE)

    return max(topics, key=likeness, default="")
