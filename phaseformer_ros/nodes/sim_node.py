"""A simulator that speaks a real robot's topics."""

import itertools
import time
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from msgspec import Meta
from nav_msgs.msg import Odometry
from std_msgs.msg import Empty
from visualization_msgs.msg import MarkerArray

from phaseformer_core.errors import InputError
from phaseformer_core.evaluation.episodes import SETTLING, Episode, name_outcome, run_episode
from phaseformer_core.messages import read_action, write_state
from phaseformer_core.robot.presets import command_topic, state_topic
from phaseformer_core.settings import Settings
from phaseformer_core.sims.base import make_simulator
from phaseformer_core.task import Task

from ..io.markers import FRAME, markers
from ..io.qos import OVERHEARD, RELIABLE, absolute_flag, command_types, message_class, set_stamp
from .policy_client import RemotePolicy
from .process import Ended, Every, Process, TickingNode

RATE = 50  # Hz, when running free
COMMAND_TIMEOUT = 0.5  # s after which a free-running base brakes, as most real ones do


class SimParameters(Settings, frozen=True):
    task: str
    seed: Annotated[int, Meta(ge=0, le=2**31)] = 0
    episodes: Annotated[int, Meta(ge=0)] = 0  # after which the node ends; 0 for never
    autostart: bool = False
    lockstep: bool = False
    paced: bool = False


class SimNode(TickingNode):
    """Runs free in real time, or in lockstep with the policy node."""

    def simulate(self, task: Task, given: SimParameters) -> None:
        """The part of construction that follows the reading of parameters."""
        self.task, self._given = task, given
        self.simulator = make_simulator(task)
        self._seeds = itertools.count(given.seed)
        self.simulator.reset(given.seed)
        self.simulator.step(None)  # compiles before the clock runs
        self.simulator.reset(given.seed)
        self.outputs = {name: self._output(name) for name in task.entities}
        self.create_publisher(Empty, absolute_flag(self.outputs[task.robot][0].topic_name), 1)
        self._markers = self.create_publisher(MarkerArray, "markers", RELIABLE)
        self._drawing_due = Every(0.05)
        self._policy = RemotePolicy(self)
        self._action: Any = None  # not yet given to the simulator
        self._commanded, self._stepped = -np.inf, time.monotonic()
        kind, topic = message_class(command_types(task)[0]), command_topic(task)
        if given.lockstep:
            self.create_subscription(kind, topic, self._policy.receive, 10)
        else:
            self.create_subscription(kind, topic, self._receive, OVERHEARD)
            self.create_timer(1 / RATE, self._advance, clock=self.steady)
            self.offer("~/reset", self._reset)
            self._reset()

    def work(self, process: Process) -> None:
        if self._given.lockstep:
            outcomes = (episode.outcome for episode in self.episodes(process))
        else:
            outcomes = (self._watch_episode(process, number) for number in self._numbers())
        for number, outcome in enumerate(outcomes, 1):
            self.get_logger().info(f"episode {number}: {outcome}")

    def episodes(self, process: Process) -> Iterator[Episode]:
        """In lockstep: the very loop of offline evaluation, with the policy node as controller."""
        self._policy.connect(process, self._given.paced)
        for _ in self._numbers():
            episode = run_episode(self._policy, self.simulator, next(self._seeds))  # type: ignore[arg-type]
            self._policy.stop("finished")
            yield episode
            process.spin_for(1.0 if self._given.paced else 0.0)

    def tick(self) -> None:
        if self._markers.get_subscription_count() and self._drawing_due():
            self._markers.publish(markers(self.simulator.scene(), self.simulator.state))

    def halt(self) -> None:
        if self._given.autostart or self._given.lockstep:  # it would start the next episode
            raise Ended("signal")

    def publish(self, observation: np.ndarray, stamp: int) -> None:
        for name, (publisher, message) in self.outputs.items():
            state = observation[self.task.columns(name)]
            write_state(message, state, self.task.entities[name], self.task.unit)
            set_stamp(message, stamp)
            publisher.publish(message)

    def heard_by(self, node_name: str) -> bool:
        """Whether every state topic reaches that node."""
        for publisher, _ in self.outputs.values():
            subscribers = self.get_subscriptions_info_by_topic(publisher.topic_name)
            matched = publisher.get_subscription_count() >= len(subscribers)
            if not matched or node_name not in (s.node_name for s in subscribers):
                return False
        return True

    def _numbers(self) -> Iterator[int]:
        return itertools.islice(itertools.count(1), self._given.episodes or None)

    def _output(self, name: str) -> tuple[Any, Any]:
        is_base = name == self.task.robot and self.task.action.kind == "twist"
        message: Any = Odometry(child_frame_id="base_link") if is_base else PoseStamped()
        message.header.frame_id = FRAME
        return self.create_publisher(type(message), state_topic(self.task, name), 10), message

    def _watch_episode(self, process: Process, number: int) -> str:
        """Running free: the outcome of the policy node's next episode, whoever starts it."""
        policy = self._policy
        policy.connect(process)
        if self._given.autostart:
            if number > 1:
                self._reset()
                process.spin_for(0.2)  # the policy node must not start from the old place
            policy.start()
        process.spin_until(lambda: policy.state == "running")
        process.spin_until(lambda: policy.state != "running" or self.simulator.failure)
        if self.simulator.failure:
            policy.call("stop")
        process.spin_for(SETTLING)
        return name_outcome(self.simulator, policy.state.partition(": ")[2])

    def _reset(self) -> str:
        seed = next(self._seeds)
        self.simulator.reset(seed)
        self._action, self._commanded = None, -np.inf
        return f"seed {seed}"

    def _receive(self, message: Any) -> None:
        action = np.array(read_action(message, self.task))
        if np.isfinite(action).all():
            self._action, self._commanded = action, time.monotonic()

    def _advance(self) -> None:
        now, action, self._action = time.monotonic(), self._action, None
        if self.task.action.kind != "position" and now - self._commanded > COMMAND_TIMEOUT:
            action = np.zeros(self.task.action_size)
        dt, self._stepped = min(now - self._stepped, COMMAND_TIMEOUT), now
        observation = self.simulator.step(action, dt)
        if observation is not None:
            self.publish(observation, self.get_clock().now().nanoseconds)


def check_simulator(task: Task, kind: str, executable: str) -> None:
    if not task.simulator or task.simulator["kind"] != kind:
        raise InputError(f"task {task.name} has no simulator that {executable} can run")
