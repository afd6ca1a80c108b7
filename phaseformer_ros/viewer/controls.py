"""Keyboard, gamepad and mouse: from pygame's events to commands and requests."""

from collections.abc import Callable

import numpy as np
import pygame
from numpy.typing import ArrayLike

from phaseformer_core.robot.presets import SIDEWAYS
from phaseformer_core.robot.supervisor import STOPS
from phaseformer_core.task import Task

#: (right, up) on the screen.
DIRECTIONS = {
    **dict.fromkeys((pygame.K_UP, pygame.K_w), (0, 1)),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), (0, -1)),
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), (-1, 0)),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), (1, 0)),
}
#: To the right, for a base that can move sideways.
STRAFES = {pygame.K_q: -1, pygame.K_e: 1}
#: Each requests a service, or what the viewer node itself decides or does.
KEYS = {
    pygame.K_SPACE: "recorder/start",
    pygame.K_RETURN: "recorder/save",
    pygame.K_KP_ENTER: "recorder/save",
    pygame.K_BACKSPACE: "recorder/discard",
    pygame.K_DELETE: "recorder/delete_last",
    pygame.K_o: "set_origin",
    pygame.K_n: "name_route",
    pygame.K_TAB: "next_route",
    pygame.K_p: "policy/pause",
    pygame.K_ESCAPE: "quit",
}
BUTTONS = {
    pygame.CONTROLLER_BUTTON_A: "recorder/start",
    pygame.CONTROLLER_BUTTON_X: "recorder/save",
    pygame.CONTROLLER_BUTTON_B: "recorder/discard",
    pygame.CONTROLLER_BUTTON_Y: "policy/pause",
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: "next_route",
}
#: These set the robot off, so a slip of one finger must not: they need Shift, or ENABLE, held.
SHIFTED_KEYS = {pygame.K_g: "policy/start", pygame.K_r: "policy/resume"}
ENABLED_BUTTONS = {
    pygame.CONTROLLER_BUTTON_START: "policy/start",
    pygame.CONTROLLER_BUTTON_BACK: "policy/resume",
}
AXES = pygame.CONTROLLER_AXIS_LEFTX, pygame.CONTROLLER_AXIS_LEFTY, pygame.CONTROLLER_AXIS_RIGHTX
#: A stick that rests off centre must not move a robot, so it counts only while this is held.
ENABLE = pygame.CONTROLLER_BUTTON_LEFTSHOULDER
DEAD_ZONE = 0.15
GEARS = 5

Pixel = tuple[float, float]


class Controls:
    """Drives the robot's part of the action by what is held.

    `locate` takes a pixel to the task's frame.
    """

    def __init__(
        self,
        task: Task,
        max_speed: float,
        max_turn_rate: float,
        locate: Callable[[Pixel], np.ndarray],
    ) -> None:
        self._part, self._locate = task.robot_part, locate
        self._top = max_speed / task.unit, max_turn_rate
        self.gear = 3
        self._focused = True
        self._stick = dict.fromkeys(AXES, 0.0)
        self._axes = self._part.kind.moves(self._part.entity.size)
        self._action = np.zeros(len(self._axes))  # the latest
        self._moving, self._stops_left = False, 0
        self.release()

    @property
    def speed(self) -> float:
        """In the task's units."""
        return self._top[0] * self.gear / GEARS

    @property
    def strafes(self) -> bool:
        """Whether the robot moves sideways as well as turning."""
        return self._part.kind.in_body_frame and SIDEWAYS in self._axes

    def release(self) -> None:
        """Forget all that is held. Only a new press drives again."""
        self._keys: set[int] = set()
        self._enabled = False
        self._cursor: Pixel | None = None

    def handle(self, event: pygame.event.Event) -> str:
        """Take in an event. Returns what it requests, if anything; that also stops the robot."""
        kind, request = event.type, "quit" if event.type == pygame.QUIT else ""
        if kind in (pygame.WINDOWFOCUSGAINED, pygame.WINDOWFOCUSLOST):
            self._focused = kind == pygame.WINDOWFOCUSGAINED
        elif kind == pygame.KEYDOWN:
            is_shifted = self._focused and getattr(event, "mod", 0) & pygame.KMOD_SHIFT
            request = (KEYS | SHIFTED_KEYS if is_shifted else KEYS).get(event.key, "")
            self._keys.add(event.key)
            if 0 <= event.key - pygame.K_1 < GEARS:
                self.gear = event.key - pygame.K_1 + 1
        elif kind == pygame.KEYUP:
            self._keys.discard(event.key)
        elif kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            if event.button == pygame.BUTTON_LEFT:
                self._cursor = event.pos if kind == pygame.MOUSEBUTTONDOWN else None
        elif kind == pygame.MOUSEMOTION:
            self._cursor = self._cursor and event.pos
        else:
            request = request or self._handle_gamepad(event)
        if request or not self._focused:
            self.release()
        return request

    def command(self, robot: ArrayLike | None, dt: float) -> np.ndarray | None:
        """The action while the user drives, then a few stops, then None.

        `robot` is the robot's state, or None if no fresh one is known.
        """
        is_target = self._part.kind.is_target
        action = self._target(robot, dt) if is_target else self._velocity()
        if action is not None:
            self._stops_left = STOPS
        elif not self._stops_left:
            return None
        else:
            self._stops_left -= 1
            if not is_target:
                action = np.zeros_like(self._action)
            else:
                action = np.array(robot) if self._moving and robot is not None else self._action
        self._moving = self._stops_left == STOPS
        self._action = np.clip(action, self._part.action.low, self._part.action.high)
        return self._action

    def _handle_gamepad(self, event: pygame.event.Event) -> str:
        if event.type == pygame.CONTROLLERAXISMOTION and event.axis in self._stick:
            tilt = max(abs(event.value) / 32767 - DEAD_ZONE, 0) / (1 - DEAD_ZONE)
            self._stick[event.axis] = np.copysign(tilt, event.value)
        elif event.type == pygame.CONTROLLERDEVICEREMOVED:
            self._stick, self._enabled = dict.fromkeys(self._stick, 0.0), False
        elif event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
            pressed = event.type == pygame.CONTROLLERBUTTONDOWN and self._focused
            if event.button == ENABLE:
                self._enabled = pressed
            buttons = BUTTONS | ENABLED_BUTTONS if self._enabled else BUTTONS
            return buttons.get(event.button, "") if pressed else ""
        return ""

    def _direction(self) -> np.ndarray:
        """(right, up, sideways to the right), each from -1 to 1."""
        held = [(*DIRECTIONS.get(key, (0, 0)), STRAFES.get(key, 0)) for key in self._keys]
        stick = np.multiply(list(self._stick.values()), (1, -1, 1)) * self._enabled
        return np.vstack([stick, *held]).sum(axis=0).clip(-1, 1) * (1, 1, self.strafes)

    def _velocity(self) -> np.ndarray | None:
        right, up, side = direction = self._direction()
        if not direction.any():
            return None
        if self._part.kind.in_body_frame:
            linear = np.array([up, -side]) * self.speed / max(np.hypot(up, side), 1)
            return np.append(linear, -right * self._top[1] * self.gear / GEARS)[self._axes]
        return direction[:2] * self.speed / max(np.hypot(right, up), 1)

    def _target(self, robot: ArrayLike | None, dt: float) -> np.ndarray | None:
        """A target that moves from the robot at the chosen speed, so a distant click is no jump."""
        if robot is None:
            self.release()
            return None
        start = self._action if self._moving else np.array(robot)
        if self._cursor:
            way = self._locate(self._cursor) - start
            return start + way * min(self.speed * dt / max(np.hypot(*way), 1e-12), 1)
        velocity = self._velocity()
        return None if velocity is None else start + velocity * dt
