"""Listens on command topics for a person who takes over."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from phaseformer_core.errors import InputError
from phaseformer_core.messages import MESSAGE_TYPES, Message, command_type
from phaseformer_core.robot.teleop import IdleTeleops

from .discovery import DISCOVERY, CommandTopic, types_of
from .qos import QUEUED
from .subscriptions import TypedSubscription, with_sender


class TeleopTopics:
    """Calls `on_takeover()` for any message on `topics`, other than an idle teleop's zeros.

    This node must not publish on them. Call `discover` often, in episodes too.
    """

    def __init__(
        self, topics: Sequence[CommandTopic], on_takeover: Callable[[], None] = lambda: None
    ) -> None:
        self._subscriptions = {
            topic: TypedSubscription(topic, with_sender(partial(self._hear, topic)), QUEUED)
            for topic in topics
        }
        self._on_takeover, self._teleops, self._heard_by = on_takeover, IdleTeleops(), -math.inf
        self.idling: set[CommandTopic] = set()  # those that have carried a stream of zeros
        self.motions = 0  # commands other than zero that have come

    @property
    def settling(self) -> bool:
        """Whether an idle teleop may be there that has not been heard for long enough to tell."""
        return time.monotonic() < self._heard_by

    def discover(self) -> str:
        """Subscribe to what has appeared. Returns why a topic cannot be heard, or nothing."""
        problems = [self._subscribe(*pair) for pair in self._subscriptions.items()]
        return next(filter(None, problems), "")

    def _subscribe(self, topic: CommandTopic, subscription: TypedSubscription) -> str:
        # A mux subscribes long before a joystick publishes.
        types = types_of(topic.robot_subscribers() or topic.publishers())
        if types and subscription.type not in types:
            try:
                subscription.follow(types[:1])
            except InputError as error:
                return f"on {topic.name}, {error}"
            self._heard_by = time.monotonic() + DISCOVERY
        return ""

    def _hear(self, topic: CommandTopic, message: Message, sender: str | None) -> None:
        name = self._subscriptions[topic].type
        is_zero = name in MESSAGE_TYPES and command_type(name, topic.parts).is_zero_velocity(
            message
        )
        self.motions += not is_zero
        if self._teleops.hear((topic, sender), is_zero, time.monotonic()):
            self.idling.add(topic)
        elif not (is_zero and self.settling):
            self._on_takeover()
