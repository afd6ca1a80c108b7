"""Runs the simulator that a task names, behind a real robot's topics."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from rclpy.qos import QoSProfile
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from phaseformer_core.evaluation.episodes import SETTLING, Episode, name_outcome, run_episode
from phaseformer_core.localisation.poses import compose_poses, frame_between, move_points
from phaseformer_core.settings import Settings
from phaseformer_core.sims.base import disturbed, make_simulator
from phaseformer_core.sims.scene3d import scene3d_of
from phaseformer_core.task import Part, load_task

from ..io.discovery import Topic
from ..io.markers import dots, markers, place, pose_of
from ..io.markers3d import markers3d
from ..io.qos import LATCHED, QUEUED, RELIABLE
from ..io.simulated_robot import StatePublishers, subscribe_to_commands
from ..io.subscriptions import TypedSubscription
from ..io.truth import TOPIC, tally, truth_of
from .policy_client import PolicyClient
from .process import Ended, Every, Process, TickingNode, run

RATE = 50  # Hz, when running free
COMMAND_TIMEOUT = 0.5  # s after which a free-running robot brakes, as most real ones do
INTERRUPTIONS, RESUME_WITHIN = ("takeover", "paused"), 10.0  # s after the last command
DISTURBANCES = ("delay", "noise", "acceleration", "loss")
MARKERS = "visualization_msgs/msg/MarkerArray"


class Parameters(Settings, frozen=True):
    """A disturbance that is not given is the task's."""

    task: str
    seed: Annotated[int, Meta(ge=0, le=2**31)] = 0
    episodes: Annotated[int, Meta(ge=0)] = 0  # after which the node ends; 0 for never
    autostart: bool = False
    lockstep: bool = False
    paced: bool = False
    teaching: bool = False
    delay: float | None = None
    noise: float | None = None
    acceleration: float | None = None
    loss: float | None = None


class SimNode(TickingNode):
    """Runs free in real time, or in lockstep with the policy node."""

    def __init__(self, parameters: type[Parameters] = Parameters, **options: Any) -> None:
        super().__init__("sim", **options)
        given = self._given = self.read_parameters(parameters)
        task = load_task(given.task)
        changes = {name: v for name in DISTURBANCES if (v := getattr(given, name)) is not None}
        task = self.task = disturbed(task, **changes) if changes else task
        self._simulator, self._seeds = make_simulator(task), itertools.count(given.seed)
        self._simulator.demonstration = 0 if given.teaching else None
        self._simulator.reset(given.seed)
        self._simulator.step(None)  # compiles before the clock runs
        self._simulator.reset(given.seed)
        self._sensors = StatePublishers(self, self._simulator, given.lockstep)
        self._markers = self.create_publisher(MarkerArray, "markers", RELIABLE)
        self._truths, self._seed = self.create_publisher(String, TOPIC, LATCHED), given.seed
        self._maps = TypedSubscription(Topic(self, "policy/markers"), self._hear_map, RELIABLE)
        self._seen: dict[str, Marker] = {}  # a new scan, and the policy's map
        self._drawing_due, self._scene3d = Every(0.05), scene3d_of(task)
        self._outcomes: Counter[str] = Counter()
        self._policy = PolicyClient(self, task, self._sensors)
        if given.lockstep:
            subscribe_to_commands(self, task, self._policy.receive, QoSProfile(depth=10))
        else:
            subscribe_to_commands(self, task, self._receive, QUEUED)
            self.create_timer(1 / RATE, self._advance, clock=self.steady)
            self.offer("~/reset", self._reset)
            self._stepped = self._commanded = time.monotonic()
            self._reset()

    def work(self, process: Process) -> None:
        if self._given.lockstep:
            outcomes = (episode.outcome for episode in self.episodes(process))
        else:
            outcomes = (self._watch_episode(process, number) for number in self._numbers())
        for number, outcome in enumerate(outcomes, 1):
            self.get_logger().info(f"episode {number}: {outcome}")
            self._outcomes[outcome] += 1
        self.get_logger().info(tally(self._outcomes))

    def episodes(self, process: Process) -> Iterator[Episode]:
        """In lockstep: the loop of offline evaluation, with the policy node as its controller."""
        self._policy.connect(process, self._given.paced)
        for _ in self._numbers():
            self._seed = next(self._seeds)
            episode = run_episode(self._policy, self._simulator, self._seed)
            self._policy.stop("finished")
            yield episode
            process.spin_for(1.0 if self._given.paced else 0.0)

    def tick(self) -> None:
        is_drawn = self._markers.get_subscription_count()
        if is_drawn and self._given.lockstep:
            self._note_scan()
        if not self._drawing_due():
            return
        if self._truths.get_subscription_count():
            truth = truth_of(self._simulator, self._seed, dict(self._outcomes))
            self._truths.publish(String(data=msgspec.json.encode(truth).decode()))
        if is_drawn:
            self._maps.follow([MARKERS] * self.task.takes_scans)
            state, world = self._simulator.state, self._scene3d
            drawn = markers3d(world, state) if world else markers(self._simulator.scene(), state)
            self._markers.publish(MarkerArray(markers=[*drawn.markers, *self._seen.values()]))
            self._seen.clear()  # RViz keeps them, and they are large

    def halt(self) -> None:
        if self._given.autostart or self._given.lockstep:  # it would start the next episode
            raise Ended("signal")

    def _note_scan(self) -> None:
        if self.task.takes_scans and (points := self._simulator.scan()) is not None:
            pose = self._simulator.state[self.task.columns(self.task.robot)]
            self._seen["scan"] = dots("scan", move_points(pose, points))

    def _hear_map(self, message: MarkerArray) -> None:
        """It comes in the frame of the drifting odometry, and is drawn in the room's."""
        base, simulator = self.task.columns(self.task.robot), self._simulator
        odometry = np.array(frame_between(simulator.state[base], simulator.sensed[base]))
        for marker in message.markers:
            x, y, yaw = compose_poses(odometry, np.array(pose_of(marker)))
            self._seen[marker.ns] = place(marker, (x, y, yaw))

    def _numbers(self) -> Iterator[int]:
        return itertools.islice(itertools.count(1), self._given.episodes or None)

    def _watch_episode(self, process: Process, number: int) -> str:
        """Running free: the outcome of the policy node's next episode, whoever starts it."""
        policy = self._policy
        policy.connect(process)
        if self._given.autostart:
            if number > 1:
                self._reset()
                process.spin_for(0.2)  # the policy node must not start from the old place
            if policy.state != "running":  # as after a resume at the last moment
                policy.start()
        process.spin_until(lambda: policy.state == "running")
        self._commanded = time.monotonic()
        process.spin_until(lambda: self._simulator.has_ended or not self._goes_on())
        if self._simulator.has_ended:
            policy.call("stop")
        process.spin_for(SETTLING)
        return name_outcome(self._simulator, policy.state.partition(": ")[2])

    def _goes_on(self) -> bool:
        """Whether the policy runs, or somebody has interrupted it and may yet resume it."""
        state, is_driven = self._policy.state, time.monotonic() < self._commanded + RESUME_WITHIN
        return state == "running" or (is_driven and state.partition(": ")[2] in INTERRUPTIONS)

    def _reset(self) -> str:
        seed = self._seed = next(self._seeds)
        self._simulator.reset(seed)
        self._action, self._is_new = self._simulator.action, False
        self._expiry = np.where(self.task.is_target, np.inf, -np.inf)  # of each value of the action
        return f"seed {seed}"

    def _receive(self, part: Part, values: tuple[float, ...]) -> None:
        if np.isfinite(values).all():
            self._action[part.columns], self._is_new = values, True
            self._commanded = time.monotonic()
            if not part.kind.is_target:
                self._expiry[part.columns] = time.monotonic() + COMMAND_TIMEOUT

    def _advance(self) -> None:
        now = time.monotonic()
        self._action[expired := now > self._expiry] = 0.0
        action, self._is_new = self._action if self._is_new or expired.any() else None, False
        dt, self._stepped = min(now - self._stepped, COMMAND_TIMEOUT), now
        if (observation := self._simulator.step(action, dt)) is not None:
            self._sensors.publish(observation, self.get_clock().now().nanoseconds)
        if self._markers.get_subscription_count():
            self._note_scan()


def main() -> int:
    return run(SimNode)
