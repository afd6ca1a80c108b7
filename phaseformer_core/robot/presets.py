"""Robot presets: where a wheeled base listens and reports, and how fast it may go."""

from pathlib import Path

from ..errors import InputError
from ..files import locate
from ..settings import Positive, Settings, convert, read_yaml
from ..task import Part, Task


class Preset(Settings, frozen=True):
    """Topics are relative to the robot's namespace; an empty one is the task's own."""

    pose_topic: str = ""
    command_topic: str = ""
    teleop_topics: tuple[str, ...] = ()  # inputs of a mux, beside the command topic itself
    estop_topics: tuple[str, ...] = ("estop",)
    max_speed: Positive | None = None  # m/s
    max_turn_rate: Positive | None = None  # rad/s
    stops_itself: bool = False  # whether the base brakes when commands cease

    def remappings(self, task: Task) -> dict[str, str]:
        """From the task's topics to this robot's."""
        pairs = {task.state_topic(task.robot): self.pose_topic}
        pairs[task.robot_part.topic] = self.command_topic
        return {ours: theirs for ours, theirs in pairs.items() if theirs and theirs != ours}

    def needs_watchdog(self, task: Task, part: Part) -> bool:
        """Whether a part may keep moving when its commands cease."""
        return not (part.kind.is_target or (self.stops_itself and part.name == task.robot))


def load_preset(robot: str | Path, task: Task) -> Preset:
    """A shipped preset by name, or a preset file. With no name, nothing is assumed."""
    if not robot:
        return Preset()
    path = locate("robot", robot)
    if not task.robot_part.kind.in_body_frame:
        raise InputError(f"{robot}: a preset is for a wheeled base, not {task.name}; drop `robot`")
    return convert(read_yaml(path), Preset, path)
