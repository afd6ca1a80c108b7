"""Teach pick_place by key presses: `python keyboard_picking.py DEMOS [EPISODES]`.

A script watches the joints and the tracked cube, and presses real keys (xdotool) in the window of
`phaseformer record` under Xvfb. It then checks that the demonstrations hold what was done.
"""

import cmath
import math
import sys
import time
from collections import deque

import numpy as np
from geometry_msgs.msg import PoseStamped
from keyboard_teaching import Typist, record, xdotool
from sensor_msgs.msg import JointState

from phaseformer_core import load_demonstrations, load_task
from phaseformer_core.sims.pick_place.kinematics import FIXED_PAD, hand_of, pan_towards
from phaseformer_ros.io.qos import NEWEST

TASK = load_task("pick_place")
TRAY = TASK.goal.states[0][:2]
KEYS = ("Left", "Right"), ("Down", "Up"), ("k", "i"), ("e", "q")  # for x, y, z and roll
BRAKING = 0.1  # s by which a key is let go early
SPEEDS = np.array([0.03, 0.03, 0.03, 0.3])  # of each gear


class Picker(Typist):
    def __init__(self, namespace):
        super().__init__(namespace)
        self.cubes = deque(maxlen=25)
        self.node.create_subscription(JointState, "joint_states", self.see, NEWEST)
        self.node.create_subscription(PoseStamped, "cube_pose", self.track, NEWEST)

    def see(self, message):
        self.pose = list(message.position)

    def track(self, message):
        self.cubes.append(message)

    def move(self, *wanted, gears=(3, 1)):
        """In each gear, hold each key until the hand is about to get there."""
        for gear in gears:
            xdotool("key", str(gear))
            sides, end = np.sign(wanted - hand_of(self.pose)), time.monotonic() + 8
            while sides.any() and time.monotonic() < end:
                sides *= (wanted - hand_of(self.pose)) * sides > SPEEDS * gear * BRAKING
                self.hold(*(KEYS[axis][int(sides[axis] > 0)] for axis in np.flatnonzero(sides)))
                self.wait(0.01)
            self.hold()
            self.wait(0.15)

    def jaw(self, key):
        self.hold(key)
        self.wait(0.7)
        self.hold()

    def drive(self, number, dice):
        """Whether the cube has ended in the tray."""
        self.wait(0.2)
        self.cubes.clear()
        self.wait(5, lambda: len(self.cubes) == self.cubes.maxlen)
        poses = [message.pose for message in self.cubes]
        cube = np.mean([complex(pose.position.x, pose.position.y) for pose in poses])
        turns = [complex(pose.orientation.w, pose.orientation.z) ** 2 for pose in poses]
        pan = pan_towards(cube.real, cube.imag)
        roll = math.remainder(cmath.phase(sum(turns)) - pan, math.pi / 2)
        hand = cube + cmath.rect(FIXED_PAD - 0.021, pan + roll)
        self.move(hand.real, hand.imag, 0.045, roll)
        self.move(hand.real, hand.imag, 0.012, roll, gears=[1])
        self.jaw("c")
        self.move(hand.real, hand.imag, 0.06, roll, gears=[3])
        self.move(*TRAY, 0.06, 0.0, gears=[3])
        self.move(*TRAY, 0.018, 0.0, gears=[2])
        self.jaw("v")
        self.move(*TRAY, 0.08, 0.0, gears=[3])
        place = self.cubes[-1].pose.position
        return math.dist((place.x, place.y), TRAY) < TASK.goal.tolerance


def main(folder, episodes="3"):
    record(TASK, Picker, folder, int(episodes))
    for states, actions in load_demonstrations(folder):
        lead = np.abs(actions[:, :5] - states[:, :5]).max()
        step = np.abs(np.diff(actions[:, :5], axis=0)).max()
        print(
            f"{len(states) / TASK.rate:.1f} s; the cube rose to {states[:, 8].max():.3f} m and "
            f"ended {TASK.goal_error(states[-1]):.3f} m from the goal; the jaw's target went from "
            f"{actions[:, 5].max():.2f} to {actions[:, 5].min():.2f}; the arm's led by at most "
            f"{lead:.2f} rad, in steps of at most {step:.3f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
