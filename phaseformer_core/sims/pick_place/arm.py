"""The SO-ARM100 and its cube, whatever is to be done with them."""

import cmath
import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from ...settings import Number, Settings
from ...task import Task
from ..mujoco_simulator import FROM_MUJOCO, TO_MUJOCO, MujocoSimulator, build_world
from ..solids import Solid
from ..tracker import tracked
from .expert import GRIP, HOME, Moves, Person, View
from .kinematics import OPEN, SHUT, hand_of, joints_for, reaches

if TYPE_CHECKING:
    from ..mujoco_world import World

MODEL = Path(__file__).with_name("so_arm100.xml")
JOINTS = 6  # with the jaw
START_SPREAD = 0.03  # rad of each joint, either way
AT_REST = 0.005  # m/s
CLOSING, NEAR = (
    0.45,
    0.03,
)  # a grasp has begun at this target in rad, with the cube within so many m
LOWEST = 0.008  # m; the fingertips are then on the table

Length = Annotated[float, Meta(ge=0, le=0.2)]
Width = Annotated[float, Meta(ge=0.015, le=0.04)]


class ArmSettings(Settings, frozen=True):
    """The cube's. Lengths are in m, and angles in rad."""

    centre: tuple[Number, Number] = (0.23, 0.0)
    area: tuple[Length, Length] = (0.08, 0.08)
    yaw: Number | None = None  # None: any if the task observes it, and otherwise 0
    width: tuple[Width, Width] = (0.023, 0.027)
    noise: Length = 0.002
    angle_noise: Annotated[float, Meta(ge=0, le=0.5)] = 0.035
    missed_grasp: Length = 0.0  # how far it is moved as the jaw first closes on it

    def __post_init__(self) -> None:
        if self.width[0] > self.width[1]:
            raise ValueError("give the narrowest `width` first")
        corners = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) * self.area / 2 + self.centre
        if not all(reaches([x, y, GRIP, 0]) for x, y in corners):
            raise ValueError("the arm cannot reach all of `area`; shrink it, or move its `centre`")


class ArmSimulator(MujocoSimulator):
    """A state is five joints, the jaw, then the cube's position or pose. An action is 6 targets."""

    settings_type = ArmSettings
    settings: ArmSettings

    @abstractmethod
    def places(self) -> str:
        """The MJCF of what stands on the table."""

    @abstractmethod
    def moves(self, person: Person) -> Moves:
        """What the expert does."""

    @classmethod
    def check(cls, task: Task) -> None:
        *robot, cube = task.entities.values()
        is_arm = all(entity.joints for entity in robot) and task.is_target.all()
        is_cube = cube.space.lengths == 3 or len(cube.joints) == 3
        sizes = task.moved_columns == list(range(JOINTS)) and task.state_size == JOINTS + cube.size
        if not (is_arm and is_cube and sizes and task.unit == 1):
            raise ValueError(
                "this `simulator` needs vectors of 6 joints in all, the jaw last, each with a "
                "position or gripper action; then a pose3, a point3 or a vector of 3, in metres"
            )

    def lay_out(self, random: np.random.Generator) -> None:
        settings = self.settings
        x, y = settings.centre + random.uniform(-0.5, 0.5, 2) * settings.area
        any_yaw = random.uniform(-math.pi, math.pi) * (self.task.state_size > JOINTS + 3)
        yaw = any_yaw if settings.yaw is None else settings.yaw
        self.width = random.uniform(*settings.width)
        joints = np.append(joints_for(HOME), OPEN) + random.uniform(-1, 1, JOINTS) * START_SPREAD
        self.world = self._build(self.width)
        self.world.place([*joints, x, y, self.width / 2, *_turned(yaw)])
        self._positions, self._targets = self.world.data.qpos, self.world.data.ctrl
        self._dodges = bool(settings.missed_grasp) and self.demonstration is None

    def drive(self, action: np.ndarray, dt: float) -> None:
        self._targets[:] = action
        if self._dodges and action[5] < CLOSING and math.dist(self.hand[:3], self.cube) < NEAR:
            self._dodge()

    def measure(self) -> np.ndarray:
        cube = self._positions[JOINTS:][FROM_MUJOCO]
        return np.concatenate([self._positions[:JOINTS], cube])[: self._state_size]

    def track(self, state: np.ndarray, random: np.random.Generator) -> np.ndarray:
        cube = tracked(state[JOINTS:], self.settings.noise, self.settings.angle_noise, random)
        return np.concatenate([state[:JOINTS], cube])

    def script(self, random: np.random.Generator) -> Iterator[np.ndarray]:
        """The person sees the arm sag under its weight, and holds the leader that much higher."""
        weight, stiffness = self.world.data.qfrc_bias, self.world.model.actuator_gainprm[:, 0]
        for wanted in self.moves(Person(self._look, self.task.rate, random)):
            yield np.append(joints_for(wanted), wanted[4]) + weight[:JOINTS] / stiffness

    @property
    def hand(self) -> np.ndarray:
        """Its true x, y, z and roll."""
        return hand_of(self._positions)

    @property
    def cube(self) -> np.ndarray:
        """Its true centre."""
        return self._positions[JOINTS : JOINTS + 3].copy()

    def rests_within(self, place: ArrayLike, reach: float) -> bool:
        """Whether the cube lies still on the table, untouched, within `reach` m in x and in y."""
        *centre, height = self.cube.tolist()
        return (
            height < 0.55 * self.width
            and bool(np.abs(np.subtract(centre, place)).max() <= reach)
            and math.hypot(*self.world.data.qvel[JOINTS : JOINTS + 3]) < AT_REST
            and self.world.touching("cube") == {"world"}
        )

    def jog(self, action: ArrayLike, step: ArrayLike, grips: bool) -> np.ndarray:
        """`step` is x, y, z in m and the wrist's roll in rad. One out of reach is not taken."""
        joints = np.array(action, float)[:5]
        hand = hand_of(joints)
        wanted = hand + step
        wanted[2] = max(wanted[2], min(hand[2], LOWEST))
        if reaches(wanted):
            # A policy may have left the hand at another lean. That fades as the hand moves.
            kept = math.exp(-math.dist(hand[:3], wanted[:3]) / NEAR)
            joints = joints_for(wanted) + kept * (joints - joints_for(hand))
        return np.append(joints, SHUT if grips else OPEN).clip(*self._limits)

    def solids(self, state: ArrayLike) -> list[Solid]:
        """The cube is drawn at its mean width, which is no part of a state."""
        joints, cube = np.split(np.asarray(state, float), [JOINTS])
        pose = cube[TO_MUJOCO] if len(cube) > 3 else [*cube, *_turned(self.settings.yaw or 0.0)]
        return self._drawing.solids([*joints, *pose])

    @cached_property
    def _drawing(self) -> "World":
        return self._build(sum(self.settings.width) / 2)

    @cached_property
    def _state_size(self) -> int:
        return self.task.state_size

    def _build(self, width: float) -> "World":
        return build_world(MODEL, {"cube": [width / 2] * 3, "places": self.places()})

    def _look(self) -> View:
        x, y, _, w, _, _, z = self._positions[JOINTS:]
        return View(self._positions[:JOINTS], complex(x, y), 2 * math.atan2(z, w), self.width)

    def _dodge(self) -> None:
        """Move the cube out sideways from between the fingers, towards the middle of its area."""
        positions, self._dodges = self._positions.copy(), False
        step = cmath.rect(self.settings.missed_grasp, positions[0] + positions[4] + math.pi / 2)
        cube, centre = complex(*self.cube[:2]), complex(*self.settings.centre)
        moved = min(cube + step, cube - step, key=lambda place: abs(place - centre))
        positions[JOINTS : JOINTS + 2] = moved.real, moved.imag
        self.world.place(positions)


def _turned(yaw: float) -> tuple[float, ...]:
    """MuJoCo's quaternion."""
    return math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)
