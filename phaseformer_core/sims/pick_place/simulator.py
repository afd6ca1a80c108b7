"""Put the cube into a tray."""

from functools import cached_property

from ...task import Task
from .arm import ArmSimulator
from .expert import DROP, Moves, Person
from .kinematics import reaches

TRAY = 0.19, 0.14  # m, in a task with no goal
INSIDE, WALL, RIM = 0.045, 0.002, 0.006  # m, each a half: of its inner side, thickness and height


def tray_of(task: Task) -> tuple[float, ...]:
    """Its x and y: those of the first of the goal's states, if that is the cube's."""
    if task.goal and task.goal.states and task.goal.entity in task.passive:
        return task.goal.states[0][:2]
    return TRAY


class PickPlaceSimulator(ArmSimulator):
    """It is a success when the cube is released, at rest, and on the floor of the tray."""

    usual_episodes = 25

    @classmethod
    def check(cls, task: Task) -> None:
        super().check(task)
        if not reaches([*tray_of(task), DROP, 0]):
            raise ValueError(f"the arm cannot reach a tray at the `goal`; put it near {TRAY}")

    @cached_property
    def tray(self) -> tuple[float, ...]:
        return tray_of(self.task)

    def places(self) -> str:
        (x, y), out = self.tray, INSIDE + WALL
        walls = [(x + side, y, WALL, out) for side in (-out, out)]
        walls += [(x, y + side, out, WALL) for side in (-out, out)]
        return f'<geom class="mark" pos="{x} {y} 0" size="{out} {out} 0.0003"/>' + "".join(
            f'<geom class="wall" pos="{x} {y} {RIM}" size="{along} {across} {RIM}"/>'
            for x, y, along, across in walls
        )

    def moves(self, person: Person) -> Moves:
        yield from person.pick()
        yield from person.place(*self.tray)
        yield from person.retreat()

    @property
    def on_goal(self) -> bool:
        return self.rests_within(self.tray, INSIDE)
