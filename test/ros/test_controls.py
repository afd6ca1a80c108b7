"""From input events to commands."""

import ctypes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("pygame")
import pygame

from phaseformer_core.robot.supervisor import STOPS
from phaseformer_core.task import load_task
from phaseformer_ros.viewer.controls import DIRECTIONS, ENABLE, KEYS
from phaseformer_ros.viewer.planar_controls import PlanarControls

Event = pygame.event.Event
WHEELED, PUSHT = load_task("wheeled"), load_task("pusht")
KEY_EVENTS = st.builds(
    lambda kind, key: Event(kind, key=key),
    st.sampled_from([pygame.KEYDOWN, pygame.KEYUP]),
    st.sampled_from([*DIRECTIONS, *KEYS, pygame.K_1, pygame.K_5, pygame.K_6]),
)


@given(st.lists(KEY_EVENTS, max_size=30))
def test_whatever_was_pressed_it_keeps_its_limits_and_stops_without_focus(events):
    controls, last = PlanarControls(WHEELED, 0.2, 1.0, np.array), np.zeros(2)
    for event in events:
        controls.handle(event)
        if (action := controls.command(None, 0.025)) is not None:
            last = action
            assert (abs(action) <= (0.2, 1.0)).all()
    controls.handle(Event(pygame.WINDOWFOCUSLOST))
    controls.handle(Event(pygame.KEYDOWN, key=pygame.K_UP))
    *stops, after = (controls.command(None, 0.025) for _ in range(STOPS + 1))
    assert after is None and not any(stop.any() for stop in stops if stop is not None)
    assert not last.any() or stops[-1] is not None


def test_only_a_base_that_can_moves_sideways_and_no_faster_than_ahead():
    wheeled, omni = (
        PlanarControls(task, 0.5, 1.0, np.array) for task in (WHEELED, load_task("holonomic"))
    )
    for controls in wheeled, omni:
        controls.handle(Event(pygame.KEYDOWN, key=pygame.K_q))
    assert wheeled.command(None, 0.025) is None
    assert omni.command(None, 0.025) == pytest.approx((0, 0.3, 0))
    omni.handle(Event(pygame.KEYUP, key=pygame.K_q))
    omni.handle(Event(pygame.KEYDOWN, key=pygame.K_UP))
    omni.handle(Event(pygame.CONTROLLERBUTTONDOWN, button=ENABLE))
    omni.handle(Event(pygame.CONTROLLERAXISMOTION, axis=pygame.CONTROLLER_AXIS_RIGHTX, value=32767))
    assert omni.command(None, 0.025) == pytest.approx(np.array([0.3, -0.3, 0]) / np.sqrt(2))


def test_no_lone_key_or_button_sets_a_policy_off():
    moving = {"policy/start", "policy/resume"}

    def requests(*held, mod=0):
        presses = [Event(pygame.KEYDOWN, key=key, mod=mod) for key in range(128)]
        for press in presses + [Event(pygame.CONTROLLERBUTTONDOWN, button=b) for b in range(21)]:
            controls = PlanarControls(WHEELED, 0.5, 1.0, np.array)
            yield [controls.handle(event) for event in (*held, press)][-1]

    assert not moving & set(requests(mod=pygame.KMOD_CAPS))
    assert moving < set(requests(mod=pygame.KMOD_LSHIFT))
    assert moving < set(requests(Event(pygame.CONTROLLERBUTTONDOWN, button=ENABLE)))


def test_a_distant_click_is_no_jump_and_a_lost_pose_ends_the_drag():
    controls = PlanarControls(PUSHT, 0.5, 1.0, np.array)
    controls.handle(Event(pygame.MOUSEMOTION, pos=(400, 100)))
    assert controls.command((100, 100), 0.1) is None
    controls.handle(Event(pygame.MOUSEBUTTONDOWN, button=1, pos=(400, 100)))
    assert controls.command((100, 100), 0.1) == pytest.approx((130, 100))
    assert controls.command((110, 100), 0.1) == pytest.approx((160, 100))
    assert controls.command(None, 0.1) == pytest.approx((160, 100))
    assert controls.command((150, 100), 0.1) == pytest.approx((160, 100))


def test_a_gamepad_drives_only_while_it_is_enabled_and_plugged_in(monkeypatch):
    pytest.importorskip("rclpy")
    from phaseformer_ros.viewer.window import Window

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")  # such a window has no focus
    window, sdl = Window(WHEELED), ctypes.CDLL(pygame.base.__file__)
    controls = PlanarControls(WHEELED, 0.5, 1.5, np.array)

    def settle():
        requests = [controls.handle(event) for _ in range(3) for event in window.events()]
        return "".join(requests), controls.command(None, 0.025)

    try:
        index = sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)  # a game controller; axes, buttons, hats
        settle()
        sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        pad = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
        sdl.SDL_JoystickSetVirtualButton(pad, pygame.CONTROLLER_BUTTON_A, 1)
        sdl.SDL_JoystickSetVirtualAxis(pad, pygame.CONTROLLER_AXIS_LEFTY, -32767)
        sdl.SDL_JoystickSetVirtualAxis(pad, pygame.CONTROLLER_AXIS_LEFTX, 2000)
        assert settle() == ("recorder/start", None)
        sdl.SDL_JoystickSetVirtualButton(pad, ENABLE, 1)
        assert settle()[1] == pytest.approx((0.3, 0))
        sdl.SDL_JoystickDetachVirtual(index)
        assert settle()[1] == pytest.approx((0, 0))
    finally:
        pygame.quit()
