"""Robot presets: where a wheeled base listens and reports, and how fast it may go."""

from pathlib import Path

from ..errors import InputError
from ..files import locate
from ..messages.scan import SCAN_TOPIC
from ..settings import Number, Positive, Settings, convert, read_yaml
from ..task import Part, Pose, Task

SIDEWAYS = 1  # the axis of a pose


class Preset(Settings, frozen=True):
    """Topics are relative to the robot's namespace; an empty one is the task's own."""

    task: str = ""  # to record and check this robot with, where none is given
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

    def remappings(self, task: Task) -> dict[str, str]:
        """From the task's topics to this robot's."""
        pairs = {task.state_topic(task.robot): self.pose_topic}
        pairs[task.robot_part.topic] = self.command_topic
        pairs[SCAN_TOPIC] = self.scan_topic
        return {ours: theirs for ours, theirs in pairs.items() if theirs and theirs != ours}

    def needs_watchdog(self, task: Task, part: Part) -> bool:
        """Whether a part may keep moving when its commands cease."""
        return not (part.kind.is_target or (self.stops_itself and part.name == task.robot))


def read_preset(robot: str | Path) -> Preset:
    """A shipped preset by name, or a preset file. With no name, nothing is assumed."""
    if not robot:
        return Preset()
    path = locate("robot", robot)
    return convert(read_yaml(path), Preset, path)


def load_preset(robot: str | Path, task: Task) -> Preset:
    """As `read_preset`, for a robot that must be able to follow the task's commands."""
    preset, part = read_preset(robot), task.robot_part
    if robot and not part.kind.in_body_frame:
        raise InputError(f"{robot}: a preset is for a wheeled base, not {task.name}; drop `robot`")
    if not preset.moves_sideways and SIDEWAYS in part.kind.moves(part.entity.size):
        raise InputError(
            f"{robot} would ignore the sideways speed that task {task.name} commands; "
            "use the task `wheeled`, or another `robot`"
        )
    return preset
