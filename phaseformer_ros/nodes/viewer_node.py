"""A window to watch a robot in, drive it from, and run the recorder with."""

import math
import time
from typing import Any

import msgspec
import numpy as np
import pygame
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from phaseformer_core.localisation.origin import anchor_of, robot_states, route_anchors
from phaseformer_core.localisation.poses import compose_poses, frame_between, move_points
from phaseformer_core.messages import Reading
from phaseformer_core.robot.route_state import RouteState
from phaseformer_core.robot.supervisor import TIMEOUT
from phaseformer_core.runtime.policy_file import Policy
from phaseformer_core.settings import Positive
from phaseformer_core.task import Pose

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
from ..viewer.naming import NameEntry, next_route
from ..viewer.panel import (
    NAMING_KEYS,
    POLICY_KEYS,
    RECORDER_KEYS,
    Panel,
    policy_headline,
    recorder_headline,
    warning,
)
from ..viewer.window import RouteDrawing, Window
from .process import LOST_CALL, TICK, Every, Process, TickingNode, run
from .subject import task_and_policy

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
    max_speed: Positive = 0.5  # m/s, in the top gear
    max_turn_rate: Positive = 1.5  # rad/s
    stamp_commands: bool = False


class ViewerNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("viewer", **options)
        given = self.read_parameters(Parameters)
        task, policy = task_and_policy("viewer", given.task, given.policy)
        part = self._part = task.robot_part  # the one that the window drives
        is_planar = part.entity.space.is_spatial
        self._task, self._window = task, Window(task)
        self._routes = _drawings(policy) if policy and is_planar else []
        self._window.show_routes(self._routes)
        self._controls = Controls(task, given.max_speed, given.max_turn_rate, self._window.locate)
        self._commands = None
        if given.drive and is_planar:
            topic = CommandTopic(self, task, [part])
            self._commands = CommandPublisher(topic, task.unit, stamped=given.stamp_commands)
        anchor = anchor_of(policy) if policy else None
        self._anchors = route_anchors(policy) if policy and task.is_wheeled else {}
        scan_map = policy.scan_map if policy else None
        self._by_scans, self._match_due = scan_map is not None, Every(0.5)
        if scan_map:
            self._window.show_map(scan_map.points())
        self._observations = Observations(
            self, task, self._observe, anchor=anchor, by_scans=self._by_scans
        )
        self._laser, self._truth = Laser(self, self._observations, given), TruthListener(self)
        self._state: np.ndarray | None = None  # as it was observed
        self._correction: Pose | None = None  # the latest that the policy's scans gave
        self._requests, self._entry = Requests(self, SERVICES, LOST_CALL), NameEntry()
        self._may_drive = given.drive
        self._robot: np.ndarray | None = None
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
            self._window.draw(self._panel())
            self._drawn = time.monotonic()

    def halt(self) -> None:
        self._controls.release()

    def close(self, reason: str) -> None:
        self._controls.release()
        while self._drive():
            time.sleep(TICK)
        if self._commands:
            self._commands.flush()
        pygame.quit()

    def _drive(self) -> bool:
        """Whether anything was sent."""
        now = time.monotonic()
        dt, self._ticked = min(now - self._ticked, 4 * TICK), now
        robot = self._robot if now - self._observed < TIMEOUT else None
        if not self._commands or (action := self._controls.command(robot, dt)) is None:
            return False
        self._commands.send(self._part, self._observations.fixed.to_robot(list(action), self._part))
        return True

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
        if self._commands:
            self._problem = self._commands.discover(self._observations) or self._problem
        if self._status and not self.count_publishers("recorder/state"):
            self._problem, self._status, self._entry.text = "", None, None
        if self._policy and not self.count_publishers("policy/route_state"):
            self._policy = None

    def _observe(self, observation: Reading) -> None:
        if math.isfinite(sum(observation.values)):
            state, self._observed = np.array(observation.values), time.monotonic()
            self._robot, self._state = state[self._part.state_columns], state

    def _show_world(self) -> None:
        """In the simulator's room if there is one, and otherwise in the policy's frame."""
        truth, base, odometry = self._truth.latest, self._part.state_columns, np.zeros(3)
        if self._state is None:
            return
        state = self._state.copy()
        if truth:
            state = np.array(truth.state)
            odometry = np.array(truth.odometry_frame(self._task) or odometry)
            self._window.show_surroundings(truth.obstacles, truth.people)
            if self._correction and self._match_due():
                self._window.place_policy(frame_between(odometry, self._correction))
        elif self._by_scans:
            if not self._correction:
                return
            odometry = np.array(self._correction)
            state[base] = compose_poses(odometry, state[base])
        self._window.show_state(state)
        if (scan := self._laser.feed.latest()) is not None:
            self._window.show_scan(move_points(compose_poses(odometry, self._state[base]), scan))

    def _hear_recorder(self, message: String) -> None:
        before, self._status = self._status, msgspec.json.decode(message.data, type=Status)
        states = {before and before.state, self._status.state}
        if before and len(states) > 1 and "correcting" not in states:
            self._window.clear_trail()
        if before and before.answer != self._status.answer:
            self._requests.refusal = ""

    def _hear_paths(self, message: MarkerArray) -> None:
        paths = (marked_paths(message, ns, self._task.unit) for ns in (DEMONSTRATIONS, CORRECTIONS))
        demonstrations, corrections = paths
        # Demonstrations with scans are each in their own odometry until training joins them.
        self._window.show_paths([] if self._by_scans else demonstrations, corrections)

    def _hear_policy(self, message: String) -> None:
        policy = msgspec.json.decode(message.data, type=RouteState)
        if self._policy and policy.leg != self._policy.leg:
            self._requests.refusal = ""
            if not policy.resumed:
                self._window.clear_trail()
        if policy.driving:
            self._entry.text = None  # the keys must be free to pause and to take over
        self._correction = policy.correction or self._correction
        self._policy = policy
        self._window.show_routes(self._routes, policy.chosen or policy.route)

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
        if len(keys) > 1 and self._part.entity.space.is_oriented and not self._by_scans:
            keys[1] += "    O mark the origin"
        if self._entry.text is not None:
            return Panel(headlines, self._phase, f"Name: {self._entry.text}_", False, [NAMING_KEYS])
        trouble, headlines = warning(refusal, problem), headlines or [(self._task.name, False)]
        return Panel(headlines, self._phase, trouble or answer, bool(trouble), keys)

    def _driving_keys(self) -> str:
        if not self._commands:
            return "Esc quit"
        how = "Drag the mouse to move" if self._part.kind.is_target else "Arrows drive"
        how += "    Q, E sideways" * self._controls.strafes
        speed = self._controls.speed * self._task.unit
        return f"{how}    1-5 speed ({speed:.2g} m/s)    Esc quit"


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
