"""The nodes' executor, which handles a message sooner and with less CPU than rclpy's."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.subscription import Subscription


class MessagesFirst(SingleThreadedExecutor):
    """Takes messages straight from their subscriptions, and does the rest when a timer is due.

    For each message rclpy's executor builds a wait set of every service and event, twice, which
    takes far longer than the control step. Here a service waits for the next tick instead. Every
    node needs a timer, and no callback may be a coroutine. benchmarks/ros_executor.py compares
    the two.
    """

    def turns(self) -> Iterator[None]:
        """Wait for work and do it, once for each item."""
        while True:
            yield from self._messages_until_a_timer()
            with suppress(TimeoutException):
                while True:
                    task = self.wait_for_ready_callbacks(timeout_sec=0)[0]
                    task()
                    task.result()  # raises what the callback raised
            yield

    def _messages_until_a_timer(self) -> Iterator[None]:
        # The same calls as in rclpy.wait_for_message.
        nodes = self.get_nodes()
        subscriptions: list[Any] = [(s, s.handle) for node in nodes for s in node.subscriptions]
        timers = [timer.handle for node in nodes for timer in node.timers]
        sizes = len(subscriptions), 0, len(timers), 0, 0, 0
        context: Any = self.context.handle
        waiting = rclpy_implementation.WaitSet(*sizes, context)
        while True:
            waiting.clear_entities()
            for _, handle in subscriptions:
                waiting.add_subscription(handle)
            for timer in timers:
                waiting.add_timer(timer)
            waiting.wait(-1)
            ready = waiting.get_ready_entities("subscription")
            for subscription, handle in subscriptions:
                if handle.pointer in ready and (
                    taken := handle.take_message(subscription.msg_type, subscription.raw)
                ):
                    subscription.callback(*taken[: 1 + _takes_info(subscription)])
            if waiting.get_ready_entities("timer"):
                return
            yield


def _takes_info(subscription: Subscription) -> bool:
    """Whether its callback takes the message's info too. On Humble none does."""
    kind = getattr(subscription, "_callback_type", None)
    return kind is not None and kind is Subscription.CallbackType.WithMessageInfo
