"""A window to watch a robot in, drive it from, and run the recorder with."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pygame
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from phaseformer_core.localisation.origin import anchor_of, robot_states, route_anchors
from phaseformer_core.localisation.poses import compose_poses, frame_between, move_points
from phaseformer_core.messages import Message, MessageType, Reading
from phaseformer_core.robot.route_state import RouteState
from phaseformer_core.robot.supervisor import TIMEOUT
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.settings import Positive
from phaseformer_core.sims.scene3d import scene3d_of
from phaseformer_core.task import Part, Pose

from ..io.commands import CommandPublisher
from ..io.discovery import CommandTopic
from ..io.episode_paths import CORRECTIONS, DEMONSTRATIONS, marked_paths
from ..io.laser import Laser, LaserParameters
from ..io.observations import Observations
from ..io.phase import PhaseMessage
from ..io.qos import LATCHED, NEWEST, STATES
from ..io.recorder_status import Status
from ..io.requests import MOVING, Requests
from ..io.truth import TruthListener
from ..viewer.controls import KEYS, Controls
from ..viewer.hand_controls import hand_controls
from ..viewer.naming import NameEntry, next_route
from ..viewer.panel import (
    NAMING_KEYS,
    POLICY_KEYS,
    RECORDER_KEYS,
    Panel,
    joint_values,
    policy_headline,
    recorder_headline,
    score,
    warning,
)
from ..viewer.plan_view import PlanView, RouteDrawing
from ..viewer.planar_controls import PlanarControls
from ..viewer.space_view import SpaceView
from ..viewer.window import Window, WorldView
from .process import LOST_CALL, TICK, Every, Process, TickingNode, run
from .subject import task_and_policy

NEW_PRESS = 0.25  # s of silence on a topic, after which driving begins anew
SERVICES = {
    *(name for name in KEYS.values() if "/" in name),
    *MOVING,
    "recorder/set_origin",
    "policy/set_origin",
}


class Parameters(LaserParameters, frozen=True):
    task: str = ""
    policy: str = ""  # in place of `task`; its routes are drawn
    drive: bool = True
    max_speed: Positive | None = None  # m/s, in the top gear; by default a base's or a hand's
    max_turn_rate: Positive = 1.5  # rad/s
    stamp_commands: bool = False
    gripper_effort: Positive | None = None


class ViewerNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("viewer", **options)
        given = self.read_parameters(Parameters)
        task, policy = task_and_policy("viewer", given.task, given.policy)
        self._task, self._part, self._window = task, task.robot_part, Window(task)
        is_planar, scene = self._part.entity.space.lengths == 2, scene3d_of(task)
        self._plan = PlanView(task)
        self._view: WorldView = SpaceView(scene) if scene else self._plan
        self._routes = _drawings(policy) if policy and is_planar else []
        self._plan.show_routes(self._routes)
        speeds = given.max_speed, given.max_turn_rate
        self._controls: Controls = (
            PlanarControls(task, *speeds, self._plan.locate)
            if is_planar
            else hand_controls(task, *speeds)
        )
        driven = self._controls.parts if given.drive else []
        self._commands = [
            self._publisher([part for part in driven if part.topic == topic], given)
            for topic in dict.fromkeys(part.topic for part in driven)
        ]
        self._sent: dict[CommandPublisher, float] = {}  # when each last did
        anchor = anchor_of(policy) if policy else None
        self._anchors = route_anchors(policy) if policy and task.is_wheeled else {}
        scan_map = policy.scan_map if policy else None
        self._by_scans, self._match_due = scan_map is not None, Every(0.5)
        if scan_map:
            self._plan.show_map(scan_map.points())
        self._observations = Observations(
            self, task, self._observe, anchor=anchor, by_scans=self._by_scans
        )
        self._laser, self._truth = Laser(self, self._observations, given), TruthListener(self)
        self._state: np.ndarray | None = None  # as it was observed
        self._correction: Pose | None = None  # the latest that the policy's scans gave
        self._requests, self._entry = Requests(self, SERVICES, LOST_CALL), NameEntry()
        self._may_drive = given.drive
        self._seed: int | None = None  # of the simulator's episode
        self._status: Status | None = None
        self._phase: float | None = None
        self._policy: RouteState | None = None
        self._problem = ""
        self._observed, self._ticked, self._closed = -math.inf, time.monotonic(), False
        self._search_due, self._drawn = Every(0.25), -math.inf
        self.create_subscription(String, "recorder/state", self._hear_recorder, STATES)
        self.create_subscription(MarkerArray, "recorder/demonstrations", self._hear_paths, LATCHED)
        self.create_subscription(String, "policy/route_state", self._hear_policy, STATES)
        self.create_subscription(PhaseMessage, "phase", self._hear_phase, NEWEST)
        self.get_logger().info(f"showing {task.name}")

    def work(self, process: Process) -> None:
        process.spin_until(lambda: self._closed and not self._requests.busy)

    def tick(self) -> None:
        for event in self._window.events():
            self._handle(event)
        self._drive()  # no request is served before this tick ends, so a save delays no stop
        self._requests.send_next()
        if self._search_due():
            self._search()
        if time.monotonic() - self._drawn > TICK:  # from its end: a slow display must leave time
            self._show_world()
            self._window.draw(self._view, self._annotated(self._panel()))
            self._drawn = time.monotonic()

    def halt(self) -> None:
        self._controls.release()

    def close(self, reason: str) -> None:
        self._controls.release()
        while self._drive():
            time.sleep(TICK)
        for publisher in self._commands:
            publisher.flush()
        pygame.quit()

    def _publisher(self, parts: Sequence[Part], given: Parameters) -> CommandPublisher:
        topic = CommandTopic(self, self._task, parts)
        stamped = given.stamp_commands and self._part in parts
        on_other = partial(self._hear_command, parts) if self._controls.listens else None
        return CommandPublisher(
            topic, self._task.unit, on_other, None, stamped, given.gripper_effort
        )

    @property
    def _can_drive(self) -> bool:
        return bool(self._commands and (self._truth.latest or not self._controls.needs_simulator))

    def _drive(self) -> bool:
        """Whether anything was sent."""
        now, truth = time.monotonic(), self._truth.latest
        dt, self._ticked = min(now - self._ticked, 4 * TICK), now
        if truth and truth.seed != self._seed:
            self._seed = truth.seed
            self._controls.restart(truth.action)
        state = self._state if now - self._observed < TIMEOUT else None
        commands = self._controls.commands(state, dt) if self._can_drive else []
        to_robot = self._observations.fixed.to_robot
        for publisher in self._commands:
            own = [(p, to_robot(list(v), p)) for p, v in commands if p in publisher.topic.parts]
            if own and self._sent.get(publisher, -math.inf) < now - NEW_PRESS:
                publisher.begin()
            if own:
                publisher.send_parts(own)
                self._sent[publisher] = now
        return bool(commands)

    def _hear_command(self, parts: Sequence[Part], message: Message, kind: MessageType) -> None:
        for part, values in kind.read_parts(message, parts, self._task.unit) if message else ():
            # One in another frame than the task's is no place to go on from.
            if np.allclose(self._observations.fixed.to_robot(values, part), values):
                self._controls.hear(part, values)

    def _handle(self, event: pygame.event.Event) -> None:
        if self._entry.text is not None and event.type == pygame.KEYDOWN:
            if (name := self._entry.press(event.key, event.unicode)) is not None:
                self._requests.set_route("recorder", name)
        elif request := self._controls.handle(event):
            self._ask(request)

    def _ask(self, request: str) -> None:
        policy, status = self._policy, self._status
        if request == "quit":
            self._closed = True
        elif request == "name_route":
            self._entry.text = "" if status and not (policy and policy.driving) else None
        elif request == "next_route":
            if policy:
                self._requests.set_route("policy", next_route(policy.routes, policy.chosen))
            elif status:
                self._requests.set_route("recorder", next_route(status.routes, status.route))
        elif request == "set_origin":
            self._requests.trigger(f"{'recorder' if status else 'policy'}/set_origin")
        elif self._may_drive or request not in MOVING:
            self._requests.trigger(request)

    def _search(self) -> None:
        observations, chosen = self._observations, self._policy.chosen if self._policy else ""
        if observations.needs_mark and chosen in self._anchors:
            observations.origin.anchor = self._anchors[chosen]
        laser_problem = self._laser.discover()
        is_recorded_by_scans = self._laser.is_expected and not self._routes
        self._problem = observations.discover(marked=not is_recorded_by_scans) or laser_problem
        for publisher in self._commands if self._can_drive else ():
            self._problem = publisher.discover(self._observations) or self._problem
        if self._status and not self.count_publishers("recorder/state"):
            self._problem, self._status, self._entry.text = "", None, None
        if self._policy and not self.count_publishers("policy/route_state"):
            self._policy = None

    def _observe(self, observation: Reading) -> None:
        if math.isfinite(sum(observation.values)):
            self._state, self._observed = np.array(observation.values), time.monotonic()

    def _show_world(self) -> None:
        """In the simulator's room if there is one, and otherwise in the policy's frame."""
        truth, base, odometry = self._truth.latest, self._part.state_columns, np.zeros(3)
        if self._state is None:
            return
        state = self._state.copy()
        if truth:
            state = np.array(truth.state)
            odometry = np.array(truth.odometry_frame(self._task) or odometry)
            self._plan.show_surroundings(truth.obstacles, truth.people)
            if self._correction and self._match_due():
                self._plan.place_policy(frame_between(odometry, self._correction))
        elif self._by_scans:
            if not self._correction:
                return
            odometry = np.array(self._correction)
            state[base] = compose_poses(odometry, state[base])
        self._view.show_state(state)
        if (scan := self._laser.feed.latest()) is not None:
            self._plan.show_scan(move_points(compose_poses(odometry, self._state[base]), scan))

    def _hear_recorder(self, message: String) -> None:
        before, self._status = self._status, msgspec.json.decode(message.data, type=Status)
        states = {before and before.state, self._status.state}
        if before and len(states) > 1 and "correcting" not in states:
            self._view.clear_trail()
        if before and before.answer != self._status.answer:
            self._requests.refusal = ""

    def _hear_paths(self, message: MarkerArray) -> None:
        demonstrations = marked_paths(message, DEMONSTRATIONS)
        corrections = marked_paths(message, CORRECTIONS)
        # Demonstrations with scans are each in their own odometry until training joins them.
        self._view.show_paths([] if self._by_scans else demonstrations, corrections)

    def _hear_policy(self, message: String) -> None:
        policy = msgspec.json.decode(message.data, type=RouteState)
        if self._policy and policy.leg != self._policy.leg:
            self._requests.refusal = ""
            if not policy.resumed:
                self._view.clear_trail()
        if policy.driving:
            self._entry.text = None  # the keys must be free to pause and to take over
        self._correction = policy.correction or self._correction
        self._policy = policy
        self._plan.show_routes(self._routes, policy.chosen or policy.route)

    def _hear_phase(self, message: PhaseMessage) -> None:
        self._phase = message.vector.x if 0 <= message.vector.x <= 1 else None

    def _panel(self) -> Panel:
        policy, status, keys = self._policy, self._status, [self._driving_keys()]
        headlines, refusal, problem, answer = [], self._requests.refusal, self._problem, ""
        if policy:
            headlines.append((policy_headline(policy), False))
            keys += [POLICY_KEYS] * self._may_drive
        if status:
            headlines.append(
                (recorder_headline(status), status.state in ("recording", "correcting"))
            )
            keys.append(RECORDER_KEYS)
            refusal = refusal or status.answer * status.refused
            problem, answer = problem or status.problem, status.answer
        if len(keys) > 1 and self._part.entity.space.angles and not self._by_scans:
            keys[1] += "    O mark the origin"
        if self._entry.text is not None:
            return Panel(headlines, self._phase, f"Name: {self._entry.text}_", False, [NAMING_KEYS])
        trouble, headlines = warning(refusal, problem), headlines or [(self._task.name, False)]
        return Panel(headlines, self._phase, trouble or answer, bool(trouble), keys)

    def _annotated(self, panel: Panel) -> Panel:
        truth = self._truth.latest
        return panel._replace(
            legend=self._controls.legend if self._can_drive else (),
            joints=() if self._state is None else joint_values(self._task, self._state),
            score=score(truth) if truth else "",
        )

    def _driving_keys(self) -> str:
        if not self._can_drive:
            return "Esc quit"
        speed = self._controls.speed * self._task.unit
        return f"{self._controls.keys}    1-5 speed ({speed:.2g} m/s)    Esc quit"


def _drawings(policy: Policy) -> list[RouteDrawing]:
    task, description = policy.description.task, policy.description
    is_lone_number = len(description.routes) == 1 and not description.named
    return [
        RouteDrawing(
            "" if is_lone_number else track.route,
            robot_states(task, track.states)[:, :2],
            track.waits,
            track.corrections,
        )
        for track in policy.tracks
    ]


def main() -> int:
    return run(ViewerNode)
