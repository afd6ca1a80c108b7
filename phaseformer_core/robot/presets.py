"""Robot presets: where a base or an arm listens and reports, and how fast it may go."""

from pathlib import Path
from typing import Literal

from ..errors import InputError
from ..files import locate
from ..messages.scan import SCAN_TOPIC
from ..settings import Number, Positive, Settings, convert, read_yaml
from ..task import Part, Pose, Task

SIDEWAYS = 1  # the axis of a pose
JOINT_STATES = "joint_states"


class Preset(Settings, frozen=True):
    """Topics are relative to the robot's namespace; an empty one is the task's own."""

    task: str = ""  # to record and check this robot with, where none is given
    arm: Literal["", "joints", "hand"] = ""  # what is commanded, if it is no wheeled base
    command_topics: dict[str, str] = {}  # of an arm, by each `kind` of action that it takes
    pose_topic: str = ""
    command_topic: str = ""
    scan_topic: str = ""  # by default `scan`
    teleop_topics: tuple[str, ...] = ()  # inputs of a mux, beside the command topic itself
    estop_topics: tuple[str, ...] = ("estop",)
    max_speed: Positive | None = None  # m/s
    max_turn_rate: Positive | None = None  # rad/s
    stops_itself: bool = False  # whether the base brakes when commands cease
    moves_sideways: bool = True  # false if it is known to ignore linear.y
    stamp_commands: bool = False  # by the base's own clock, for one that warns of a zero stamp
    footprint: Positive | tuple[tuple[Number, Number], ...] | None = None  # m: a radius, or corners
    laser_mounting: Pose | None = None  # x, y and yaw on the base, for a robot with no TF
    leader_topic: str = ""  # a leader arm's joint states, which the policy node relays
    gripper_effort: Positive | None = None  # of an action's goals, in the joint's units
    hidden_for: Positive | None = None  # s for which a tracker may lose an object

    def remappings(self, task: Task) -> dict[str, str]:
        """From the task's topics to this robot's."""
        pairs, robot = {SCAN_TOPIC: self.scan_topic}, task.robot_part
        for part in task.parts if self.arm else ():
            if part.entity.joints and not part.entity.topic:
                pairs[part.name] = JOINT_STATES
            if part.kind.grips and not part.action.topic:
                pairs[part.topic] = self.command_topics.get(part.kind.name, "")
        if self.pose_topic:
            pairs[task.state_topic(task.robot)] = self.pose_topic
        pairs[robot.topic] = self._robot_topic(task)
        return {ours: theirs for ours, theirs in pairs.items() if theirs and theirs != ours}

    def other_inputs(self, task: Task) -> tuple[str, ...]:
        """`teleop_topics`, without the one that this task commands."""
        return tuple(topic for topic in self.teleop_topics if topic != self._robot_topic(task))

    def needs_watchdog(self, task: Task, part: Part) -> bool:
        """Whether a part may keep moving when its commands cease."""
        return not (part.kind.is_target or (self.stops_itself and part.name == task.robot))

    def _robot_topic(self, task: Task) -> str:
        return self.command_topics.get(task.robot_part.kind.name, self.command_topic)


def read_preset(robot: str | Path) -> Preset:
    """A shipped preset by name, or a preset file. With no name, nothing is assumed."""
    if not robot:
        return Preset()
    path = locate("robot", robot)
    return convert(read_yaml(path), Preset, path)


def load_preset(robot: str | Path, task: Task) -> Preset:
    """As `read_preset`, for a robot that must be able to follow the task's commands."""
    preset, part = read_preset(robot), task.robot_part
    needed, fits = {
        "": ("a wheeled base", part.kind.in_body_frame),
        "joints": ("an arm's joints", bool(part.entity.joints)),
        "hand": ("an end effector in 3-D", part.entity.space.is_3d),
    }[preset.arm]
    if robot and not fits:
        raise InputError(
            f"{robot} is a preset for {needed}, which task {task.name} does not command; "
            "give another task or `robot`"
        )
    if preset.command_topics and part.kind.name not in preset.command_topics:
        raise InputError(
            f"{robot} takes no {part.kind.name}, which task {task.name} commands; "
            "give another task or `robot`"
        )
    if not preset.moves_sideways and SIDEWAYS in part.kind.moves(part.entity.size):
        raise InputError(
            f"{robot} would ignore the sideways speed that task {task.name} commands; "
            "use the task `wheeled`, or another `robot`"
        )
    return preset
