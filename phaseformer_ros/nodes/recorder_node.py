"""Records a task's topics, one bag for each episode. It never commands the robot."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from rclpy.client import Client
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from phaseformer_core.datasets.demonstrations import check_route_name
from phaseformer_core.datasets.rosbag.bag_tf import encode_transform
from phaseformer_core.datasets.rosbag.recording import Recording
from phaseformer_core.datasets.rosbag.topics import absolute
from phaseformer_core.errors import InputError
from phaseformer_core.localisation.origin import anchor_of
from phaseformer_core.localisation.transforms import BASE_FRAMES, spatial_pose
from phaseformer_core.messages import Reading
from phaseformer_core.messages.tf import STATIC_TOPIC, TF_TYPE, Transform
from phaseformer_core.robot.handover import Handover
from phaseformer_core.robot.route_state import RouteState
from phaseformer_core.task import Pose

from ..io.episode_paths import EpisodePaths
from ..io.laser import Laser, LaserParameters
from ..io.observations import FRESH, Observations
from ..io.policies import Policies
from ..io.qos import RECORDED, STATES
from ..io.raw_messages import RawMessages
from ..io.recorder_status import State, Status
from ..io.truth import Truth, TruthListener
from .process import LOST_CALL, Every, TickingNode, run
from .subject import task_and_policy

POLICY_DRIVES = "a policy is driving, and its commands are never recorded"
COLLIDED = "the robot has hit an obstacle; discard this episode"


class Parameters(LaserParameters, frozen=True):
    task: str = ""
    policy: str = ""  # in place of `task`; episodes are recorded in its frame
    route: str = ""
    output: str = "demos"
    sim: bool = False  # call sim/reset before each episode
    teleop_topics: tuple[str, ...] = ()


class RecorderNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("recorder", **options)
        given = self.read_parameters(Parameters, route=self._name_route)
        task, policy = task_and_policy("recorder", given.task, given.policy)
        if given.route:
            check_route_name(given.route, "route")
        self._task = task
        try:
            self.recording = Recording(given.output, task)
        except OSError as error:
            raise InputError(f"{given.output}: {error.strerror}; choose another output") from None
        anchor = anchor_of(policy) if policy else None
        keep = self._keep_now
        self._observations = Observations(self, task, self._observe, anchor=anchor, keep_tf=keep)
        needed = bool(policy and policy.scan_map)
        self._laser = Laser(self, self._observations, given, needed, RECORDED, keep=keep)
        self._policies = Policies(self, task, self._hear_policy)
        self._corrected = ""  # the topic of the policy whose takeover is being recorded
        self._frame_changes = 0  # before this episode
        self._raw = RawMessages(self, task, given.teleop_topics, self._keep)
        self._observations.on_state = self._raw.hear_state
        self._heard: set[str] = set()  # the topics of this episode
        self._truth = TruthListener(self) if given.sim else None
        self._simulator: Client | None = None
        if given.sim:
            self._simulator = self.create_client(Trigger, "sim/reset")
        self._reset: Future | None = None  # the call that an episode waits for
        self._observed = self._asked = -math.inf
        self._status = Status("idle", 0, "", False, "starting up", given.route)
        self._states = self.create_publisher(String, "~/state", STATES)
        self._paths = EpisodePaths(self, task)
        self._search_due = Every(0.2)
        self._show_episodes()
        for name in "start", "save", "discard", "delete_last", "set_origin":
            self.offer(f"~/{name}", partial(self._serve, getattr(self, f"_{name}")))
        folder, count = self.recording.folder, len(self.recording)
        self.get_logger().info(f"ready to record {task.name} into {folder} ({count} saved)")

    def tick(self) -> None:
        if self._reset and (
            self._is_reset(self._reset) or time.monotonic() > self._asked + LOST_CALL
        ):
            self._after_reset(self._reset)
        if self._search_due():
            problem, caution = self._problem(), self._unused() or self._by_hand()
            if caution and self._status.problem != caution and not problem:
                self.get_logger().warning(caution)
            if self._corrected and self._corrected not in self._policies:
                self._drop_correction()
            self._announce(problem=problem or caution)

    def close(self, reason: str) -> None:
        if self.recording.has_unsaved and not self._corrected:
            self.get_logger().warning("the episode that was not saved is discarded")

    def _observe(self, observation: Reading) -> None:
        self._observed = time.monotonic()

    def _keep(self, topic: str, kind: str, arrival: int, content: bytes) -> None:
        if self.recording.is_recording:
            self._heard.add(absolute(topic))
        self.recording.add(topic, kind, arrival, content)

    def _keep_now(self, topic: str, kind: str, content: bytes) -> None:
        self._keep(topic, kind, self.get_clock().now().nanoseconds, content)

    def _problem(self) -> str:
        """Look for the robot, and say what would spoil an episode."""
        under_way = self.recording.has_unsaved
        self._policies.discover()
        if any(part.entity.space.is_3d for part in self._task.parts):
            self._observations.tf.listen(moving=True)  # a teleop may command in any frame
        self._raw.discover()  # lets go of a type that has gone, so that the others can switch
        laser_problem, marked = self._laser.discover(), not self._laser.is_expected
        problems = ["" if under_way else self._observations.discover(marked), self._raw.discover()]
        if time.monotonic() - self._observed > FRESH:
            problems.append("no observation is arriving; `phaseformer doctor` says why")
        if self._simulator and not (self._simulator.service_is_ready() and self._true()):
            problems.append("the simulator is not running")
        if under_way and self._has_collided():
            problems.append(COLLIDED)
        problems += self._frame_problem(), laser_problem
        return next(filter(None, problems), "")

    def _unused(self) -> str:
        """Says what the teleop has sent since the latest start that no policy will learn."""
        if not (fields := self._raw.unused):
            return ""
        fix = "record the task `holonomic`" if "linear.y" in fields else "add it to the task"
        sent = ", ".join(sorted(fields))
        return f"the teleop sends {sent}, which task {self._task.name} lacks; {fix}, or send none"

    def _by_hand(self) -> str:
        """A robot may be moved by hand with its controller off, so this forbids nothing."""
        if not (topics := ", ".join(self._raw.unheard)):
            return ""
        return (
            f"nothing uses {topics}; move the robot by hand, start the driver, or correct the topic"
        )

    def _frame_problem(self) -> str:
        frames = self._observations.frames
        if self.recording.is_recording and frames.changes != self._frame_changes:
            return f"{frames.change}, and redo this episode"
        return ""

    def _true(self) -> Truth | None:
        return self._truth.latest if self._truth else None

    def _has_collided(self) -> bool:
        return bool((truth := self._true()) and truth.collided)

    def _is_reset(self, reset: Future) -> bool:
        """Whether the simulator has answered, and told where the robot now is."""
        truth = self._true()
        answer = reset.result() if reset.done() else None
        return bool(truth and answer and answer.message == f"seed {truth.seed}")

    def _name_route(self, name: str) -> None:
        if name:
            check_route_name(name, "route")
        self._require_idle()
        self._announce(route=name)
        self.get_logger().info(f"the route is now {name or 'unnamed'}")

    def _start(self) -> str:
        self._require_idle()
        self._drop_correction()
        if problem := self._problem():
            raise InputError(problem)
        if self._policies.driving:
            raise InputError(f"{POLICY_DRIVES}; stop it, or take over to record a correction")
        truth = self._true()
        has_zero = self._observations.origin.marked or truth and truth.odometry_frame(self._task)
        self.recording.require_same_zero(bool(has_zero), self._laser.is_expected)
        if self._simulator:
            self._reset = self._simulator.call_async(Trigger.Request())
            self._asked = time.monotonic()
        else:
            self._begin_demonstration()
        return (
            f"recording episode {len(self.recording) + 1}" + " with scans" * self._laser.is_expected
        )

    def _after_reset(self, reset: Future) -> None:
        self._reset = None
        if self._is_reset(reset):
            self._raw.skip_until(self.get_clock().now().nanoseconds)
            self._begin_demonstration()
            self._announce()
        else:
            assert self._simulator
            self._simulator.remove_pending_request(reset)
            self._announce(answer="the simulator drew no new start; start again", refused=True)

    def _begin_demonstration(self) -> None:
        origin, truth = self._observations.origin, self._true()
        if self._observations.needs_mark:
            origin.use()
        zero = truth and truth.odometry_frame(self._task)  # as if the robot stood on a mark
        self._begin(zero or origin.transform, self._status.route)

    def _begin(self, origin: Pose | None, route: str, correction: bool = False) -> None:
        self._raw.drop_queued_commands()  # they may be the last of a policy
        laser, observations = self._laser, self._observations
        if laser.given_mounting and laser.frame:  # The bag must say what TF does not.
            base = observations.base_frame or BASE_FRAMES[0]
            link = Transform(base, laser.frame, spatial_pose(laser.given_mounting))
            self._keep_now(STATIC_TOPIC, TF_TYPE, encode_transform(link))
        self.recording.start(origin, route, correction, laser.is_expected)
        self._heard.clear()
        self._raw.unused.clear()
        self._frame_changes = self._observations.frames.changes

    def _hear_policy(self, topic: str, policy: RouteState, handover: Handover) -> None:
        if handover.policy_since is not None:
            completes = handover.resumed and topic == self._corrected
            self._report(partial(self._yield_to_policy, handover.policy_since, completes))
        elif handover.lapsed and topic == self._corrected:
            self._drop_correction()
        if handover.taken_over:
            self._report(partial(self._begin_correction, topic, policy))

    def _yield_to_policy(self, since: int, completes_correction: bool) -> str:
        """End what is being recorded before the policy's first command."""
        is_whole = self.recording.is_recording
        if not (is_whole or self._corrected or self._reset):
            return ""
        self._heard, self._reset = self.recording.end(since), None
        topics = {part.topic for part in self._task.parts} - self._raw.estimated
        was_driven = any(absolute(topic) in self._heard for topic in topics)
        if not self._corrected:
            if not (is_kept := was_driven or self.recording.can_be_saved()):
                self.recording.discard()
            fate = "save or discard what came before" if is_kept else "the episode is dropped"
            raise InputError(f"{POLICY_DRIVES}; {fate}")
        if not (completes_correction and was_driven and is_whole):
            self._drop_correction()
            return ""
        self._corrected = ""
        try:
            return f"correction {self._save()}"
        except InputError as error:  # after a disk error it is kept, to save again
            self.recording.discard()
            raise InputError(f"the correction is dropped ({error})") from None

    def _begin_correction(self, topic: str, policy: RouteState) -> str:
        if self.recording.has_unsaved:
            raise InputError("this takeover is not recorded; save or discard the episode first")
        self._begin(
            policy.origin or policy.correction,
            policy.route if policy.is_named else "",
            correction=True,
        )
        self._corrected = topic
        return "recording a correction, which `resume` saves"

    def _drop_correction(self) -> None:
        if self._corrected:
            self._corrected = ""
            self.recording.discard()
            self._announce(answer="no correction is saved", refused=False)

    def _save(self) -> str:
        if self._corrected:
            raise InputError("a correction is saved when the policy resumes; resume, or discard")
        if self.recording.has_unsaved and self._has_collided():
            raise InputError(f"not saved: {COLLIDED}")
        path = self.recording.save(self.get_clock().now().nanoseconds)
        self._show_episodes()
        caution = "; ".join(filter(None, (self._derived(), self._unused())))
        return f"saved {path.name}" + (f", but {caution}" if caution else "")

    def _derived(self) -> str:
        silent = [p.topic for p in self._task.parts if absolute(p.topic) not in self._heard]
        topics = ", ".join(map(self.resolve_topic_name, dict.fromkeys(silent)))
        return topics and f"no command came on {topics}, so the motion stands for it"

    def _discard(self) -> str:
        if not (self._reset or self.recording.has_unsaved):
            raise InputError("no episode is being recorded")
        self._reset, self._corrected = None, ""
        self.recording.discard()
        return "discarded"

    def _delete_last(self) -> str:
        self._require_idle()
        path = self.recording.delete_last()
        self._show_episodes()
        return f"deleted; it is kept as {path.relative_to(self.recording.folder)}"

    def _set_origin(self) -> str:
        self._require_idle()
        if self._simulator:
            raise InputError("the simulator's poses need no origin")
        if self._policies.driving:
            raise InputError("a policy is driving; stop it first")
        self._drop_correction()
        return self._observations.set_origin()

    def _require_idle(self) -> None:
        """A takeover does not count: most only bring the robot back."""
        if self._reset or (self.recording.has_unsaved and not self._corrected):
            raise InputError("an episode is under way; save or discard it first")

    def _serve(self, action: Callable[[], str]) -> str:
        """The answer also goes out on ~/state, so the viewer shows it whoever asked."""
        try:
            answer = action()
        except (InputError, OSError) as error:
            self._announce(answer=str(error), refused=True)
            raise
        if answer:
            self._announce(answer=answer, refused=False)
            self.get_logger().info(answer)
        return answer

    def _report(self, action: Callable[[], str]) -> None:
        """As `_serve`, for what nobody has requested."""
        try:
            self._serve(action)
        except (InputError, OSError) as error:
            self.get_logger().warning(str(error))

    def _announce(self, **changes: Any) -> None:
        status = msgspec.structs.replace(self._status, state=self._state(), **changes)
        if status != self._status:
            self._status = status
            self._states.publish(String(data=msgspec.json.encode(status).decode()))

    def _state(self) -> State:
        if self._corrected:
            return "correcting"
        if not self.recording.has_unsaved:
            return "starting" if self._reset else "idle"
        return "recording" if self.recording.is_recording else "unsaved"

    def _show_episodes(self) -> None:
        episodes = self.recording.episodes
        self._paths.show(episodes)
        self._announce(episodes=len(episodes), routes=self._paths.routes)


def main() -> int:
    return run(RecorderNode)
