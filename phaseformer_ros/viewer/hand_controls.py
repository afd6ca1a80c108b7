"""Drives an arm's hand and its gripper."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pygame

from phaseformer_core import rotations
from phaseformer_core.errors import InputError
from phaseformer_core.messages import Values
from phaseformer_core.robot.supervisor import STOPS
from phaseformer_core.sims.base import Simulator, make_simulator
from phaseformer_core.task import Part, Task

from .controls import ENABLE, Commands, Controls

TOP_SPEED = 0.15  # m/s, unless another is given
LIFTS = {pygame.K_i: 1, pygame.K_k: -1, pygame.K_PAGEUP: 1, pygame.K_PAGEDOWN: -1}
TILTS = {pygame.K_u: 1, pygame.K_m: -1}, {pygame.K_j: 1, pygame.K_l: -1}  # about x, and about y
GRIPS = {pygame.K_c: 1, pygame.K_v: -1}  # 1 closes
OPENING_BUTTON = pygame.CONTROLLER_BUTTON_RIGHTSHOULDER
JOGGED = [0, 1, 2, 5]  # the values of a twist that a simulator's `jog` takes
JAW_SECONDS = 0.5  # from open to shut
LEAD = 0.04, 0.3  # m and rad by which a target may be ahead of the arm
SAG = 1 / 3  # of that; an old target that is farther from the arm is no longer in force
RECENT = 0.5  # s after which a target is old
MOVING = ("Arrows", "left, right, away, back"), ("I, K", "up, down")
TURNING = ("Q, E", "turn left, right")


class HandControls(Controls):
    """A target goes on from the last one that anybody sent.

    The measured position would be a jump: it trails a moving arm, lets a loaded one sink, and lets
    go of a grip. A target stands by itself, so nothing is sent after the keys are let go.
    """

    listens = True
    keys = "Hold a key to move the hand"

    def __init__(self, task: Task, max_speed: float | None, max_turn_rate: float) -> None:
        super().__init__(task, max_speed or TOP_SPEED, max_turn_rate)
        self._targets = np.full(task.action_size, np.nan)
        self._age = np.inf  # s, of the robot's

    def hear(self, part: Part, values: Values) -> None:
        # While the user drives, it is the last of a policy that is stopping.
        is_driving = (self._twist().any() or self._grip()) and self._age < RECENT
        if np.isfinite(values).all() and not is_driving:
            self._targets[part.columns] = values
            self._age = 0.0 if part is self._part else self._age

    def restart(self, action: Values) -> None:
        self.release()
        self._targets[:], self._age = action, np.inf

    def commands(self, observation: np.ndarray | None, dt: float) -> Commands:
        self._age += dt
        if observation is None:
            self.release()
            return self._stops()
        return self._move(observation, dt)

    @abstractmethod
    def _move(self, observation: np.ndarray, dt: float) -> Commands: ...

    @abstractmethod
    def _lead(self, target: np.ndarray, measured: np.ndarray) -> float:
        """How far apart they are, as a share of `LEAD`."""

    def _stops(self) -> Commands:
        return []

    def _twist(self) -> np.ndarray:
        """What is asked of the hand: a velocity, and a rate of turn about the fixed axes."""
        right, away, clockwise = self._direction()
        way = np.array([right, away, self._held(LIFTS, pygame.CONTROLLER_AXIS_RIGHTY)])
        turn = np.array([*map(self._held, TILTS), -clockwise])
        speeds = zip((way, turn), (self.speed, self.turn_rate), strict=True)
        return np.concatenate([v * speed / max(np.linalg.norm(v), 1) for v, speed in speeds])

    def _grip(self) -> float:
        """From −1, which opens, to 1."""
        opens = {ENABLE, OPENING_BUTTON} <= self._buttons
        return max(self._held(GRIPS, pygame.CONTROLLER_AXIS_TRIGGERRIGHT) - opens, -1.0)

    def _stands(self, target: np.ndarray, measured: np.ndarray) -> bool:
        """Whether the arm is following that target. It may have been moved by other means."""
        return self._lead(target, measured) <= (2 if self._age < RECENT else SAG)

    def _leashed(self, start: np.ndarray, end: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """`end`, unless the arm is held back, and would only push harder."""
        self._age = 0.0
        is_free = self._lead(end, measured) <= max(self._lead(start, measured), 1)
        return end if is_free else start


class EndEffectorControls(HandControls):
    """For a point or a pose in 3-D. Grippers go to their lowest or their highest command."""

    def __init__(self, task: Task, max_speed: float | None, max_turn_rate: float) -> None:
        super().__init__(task, max_speed, max_turn_rate)
        self._grippers = [part for part in task.parts if part.kind.grips]
        self.parts, self._stops_left = [self._part, *self._grippers], 0

    @property
    def legend(self) -> Sequence[tuple[str, str]]:
        turns = [TURNING, ("U, M", "tilt about x"), ("J, L", "tilt about y")]
        grips = [("C, V", "gripper low, high")] * bool(self._grippers)
        return [*MOVING, *turns * self._part.entity.space.is_oriented, *grips]

    def _move(self, observation: np.ndarray, dt: float) -> Commands:
        part, grip = self._part, self._grip()
        grips = [(each, each.limits[int(grip < 0)]) for each in self._grippers if grip]
        if not (twist := self._twist()[: part.size]).any():
            return self._stops() + grips
        if part.kind.is_target:
            return [(part, self._target(observation[part.state_columns], twist * dt)), *grips]
        self._stops_left = STOPS
        return [(part, twist.clip(*part.limits)), *grips]

    def _stops(self) -> Commands:
        if not self._stops_left:
            return []
        self._stops_left -= 1
        return [(self._part, np.zeros(self._part.size))]

    def _target(self, measured: np.ndarray, step: np.ndarray) -> np.ndarray:
        held, (low, high) = self._targets[self._part.columns], self._part.limits
        start = held.copy() if self._stands(held, measured) else measured
        end = start.copy()
        self._part.entity.space.displace(end, step)
        # A hand that begins beyond the limits must not leap to them.
        end = end.clip(np.minimum(low, start), np.maximum(high, start))
        held[:] = self._leashed(start, end, measured)
        return held.copy()

    def _lead(self, target: np.ndarray, measured: np.ndarray) -> float:
        distance = np.linalg.norm((target - measured)[:3]) * self._task.unit
        turn = rotations.turn_between(measured[3:], target[3:]) if len(target) > 3 else 0.0
        return float(np.max(np.divide([distance, np.linalg.norm(turn)], LEAD)))


class JointControls(HandControls):
    """For joints, by the kinematics of the task's simulator. A real arm's zeros may differ."""

    needs_simulator = True
    legend = *MOVING, TURNING, ("C, V", "close, open the jaw")

    def __init__(
        self, task: Task, max_speed: float | None, max_turn_rate: float, simulator: Simulator | None
    ) -> None:
        """With no simulator that can jog, it drives nothing."""
        super().__init__(task, max_speed, max_turn_rate)
        self._simulator, self._is_jaw = simulator, np.zeros(task.action_size, bool)
        ends = [self._jog(task.action_limits.mean(axis=0), np.zeros(6), g) for g in (True, False)]
        self._shut, self._open = ends
        self._is_jaw = self._shut != self._open
        self.parts = task.parts if self._is_jaw.any() else []

    def _move(self, observation: np.ndarray, dt: float) -> Commands:
        twist, grip = self._twist(), self._grip()
        if not (twist[JOGGED].any() or grip):
            return []
        measured, held = observation[self._task.moved_columns], self._targets
        is_held = ~np.isnan(held) & (self._is_jaw | self._stands(held, measured))
        start = np.where(is_held, held, measured)
        arm = self._leashed(start, self._jog(start, twist * dt, False), measured)
        most = np.abs(self._open - self._shut) * abs(grip) * dt / JAW_SECONDS
        jaw = start + ((self._shut if grip > 0 else self._open) - start).clip(-most, most)
        self._targets = np.where(self._is_jaw, jaw, arm)
        return [(part, self._targets[part.columns].copy()) for part in self.parts]

    def _jog(self, action: np.ndarray, step: np.ndarray, grips: bool) -> np.ndarray:
        moved = self._simulator.jog(action, step[JOGGED], grips) if self._simulator else None
        return action if moved is None else moved

    def _lead(self, target: np.ndarray, measured: np.ndarray) -> float:
        return float(np.abs(target - measured)[~self._is_jaw].max(initial=0.0)) / LEAD[1]


def hand_controls(task: Task, max_speed: float | None, max_turn_rate: float) -> HandControls:
    """For a robot that is not in a plane."""
    if task.robot_part.entity.space.is_3d:
        return EndEffectorControls(task, max_speed, max_turn_rate)
    simulator = None
    with suppress(InputError):
        simulator = make_simulator(task)
    return JointControls(task, max_speed, max_turn_rate, simulator)
