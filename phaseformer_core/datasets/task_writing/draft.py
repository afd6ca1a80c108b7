"""Pairs the commands of a recording with its states, and so finds the entities and the actions."""

from collections.abc import Collection, Sequence
from itertools import chain, count

from ...spaces import SPACES
from ...task import Entity
from ..tables.names import COMMAND, RATES, own_words, words
from .joint_groups import LIKELY, group_joints, is_gripper, is_wheel, name_values
from .signals import GOALS, Signal, median_fit

_BASE = {"base", "odom", "odometry", "robot", "cart", "vehicle", "amcl"}
_HAND = {"hand", "ee", "eef", "tcp", "tool", "tool0", "effector", "flange", "gripper", "current"}
_SCENE = {"environment", "env", "object", "objects"}
_TYPES = {"pose", "point", "stamped"}  # words of a topic that name no object
_TARGET = "position"
_USUAL = ("cmd_vel", "odom", "joint_states")  # the topics that are preferred among their like


class Draft:
    """The entities and the kinds of action of a task, before its limits are known."""

    def __init__(self, signals: Sequence[Signal], preferred: Collection[str] = ()) -> None:
        """`preferred` are the topics that the user chose."""
        self.entities: dict[str, Entity] = {}
        self.kinds: dict[str, str] = {}  # of the action, by the entity that it moves
        self.states: dict[str, Signal] = {}  # by entity
        self.commands: dict[str, Signal] = {}  # by entity; without one, the actions are derived
        chosen = {words(topic) for topic in preferred}
        self._signals = sorted(
            signals, key=lambda s: (words(s.topic) not in chosen, not s.topic.endswith(_USUAL))
        )
        self._chosen = [signal for signal in signals if words(signal.topic) in chosen]
        for command in (signal for signal in self._signals if signal.is_command):
            (self._command_joints if command.is_joints else self._command_place)(command)
        if not self.kinds and not any(
            s.is_command and s.uses(*s.tracks) for s in self.unused if s.is_joints
        ):
            self._find_robot()
        if self.kinds:
            self._add_grippers()
            self._add_objects()

    @property
    def unused(self) -> list[Signal]:
        return [
            s for s in self._signals if s not in chain(self.states.values(), self.commands.values())
        ]

    @property
    def left_out(self) -> list[str]:
        """The signals, and the joints of other signals, that the task does not take."""
        used = [
            signal for signal in self._signals if signal not in self.unused and signal.is_joints
        ]
        joints = (joint for signal in used for joint in signal.tracks if not joint.isdigit())
        taken = {joint for entity in self.entities.values() for joint in entity.joints}
        return [s.label for s in self.unused] + [
            *dict.fromkeys(j for j in joints if j not in taken)
        ]

    @property
    def is_wheeled(self) -> bool:
        return any(self.entities[name].space.angles for name in self.kinds)

    def _add(
        self,
        name: str,
        entity: Entity,
        state: Signal,
        kind: str = "",
        command: Signal | None = None,
    ) -> None:
        # `action` and `scan` are roles of `--topic`.
        taken = {*self.entities, "action", "scan", "time", "episode", "route"}
        name = next(n for n in chain([name], (f"{name}{i}" for i in count(2))) if n not in taken)
        self.entities[name], self.states[name] = entity, state
        self.kinds |= {name: kind} if kind else {}
        self.commands |= {name: command} if command else {}

    def _free_joints(self) -> dict[str, Signal]:
        """The measured joints that no entity has, each with the first signal that gives it."""
        free: dict[str, Signal] = {}
        for signal in (s for s in self._signals if s.is_joints and not s.is_command):
            is_scene = _SCENE & set(words(signal.topic))
            free |= {j: signal for j in signal.tracks if j not in free and not is_scene}
        taken = {joint for entity in self.entities.values() for joint in entity.joints}
        return {joint: signal for joint, signal in free.items() if joint not in taken}

    def _add_joints(self, groups: dict[str, list[str]], kind: str, command: Signal | None) -> None:
        free = self._free_joints()
        for name, joints in groups.items():
            grips = kind == _TARGET and all(map(is_gripper, joints))
            for state in dict.fromkeys(free[joint] for joint in joints):
                entity = Entity("vector", state.topic, tuple(j for j in joints if free[j] is state))
                self._add(name, entity, state, "gripper" if grips else kind, command)

    def _command_joints(self, command: Signal) -> None:
        free = self._free_joints()
        states = {joint: signal.tracks[joint] for joint, signal in free.items()}
        is_array, named = all(map(str.isdigit, command.tracks)), command.tracks
        if is_array and named.keys() != states.keys():
            named = dict(zip(name_values(command, states), named.values(), strict=False))
        joints = [j for j in named if j in free and not (is_wheel(j) and self._has_twist)]
        fits = median_fit([(named[joint], states[joint]) for joint in joints])
        if not joints or (is_array and max(fits) < LIKELY):
            return
        is_velocity = command.is_velocity
        if is_velocity is None:
            is_velocity = fits.as_velocity > max(fits.as_target, LIKELY)
        groups = group_joints(joints)
        if is_array and [*chain(*groups.values())] != joints:  # The task's order is the array's.
            groups = {"arm": joints}
        self._add_joints(groups, "velocity" if is_velocity else _TARGET, command)

    @property
    def _has_twist(self) -> bool:
        return any(s.is_command and s.has("vx") and not s.is_joints for s in self._signals)

    def _places(self) -> list[Signal]:
        """The points and poses that no entity has, those named like a robot first."""
        places = [s for s in self.unused if s.has("x", "y") and not (s.is_command or s.is_joints)]
        return sorted(places, key=lambda s: (s not in self._chosen, not _is_robot(s)))

    def _command_place(self, command: Signal) -> None:
        places, name = self._places(), _owner(command)
        own = [state for state in places if name and _owner(state) == name]
        is_second = any(self.entities[name].space.is_spatial for name in self.kinds)
        if command.has("x", "y"):
            self._command_point(
                command, own or [s for s in places if _is_robot(s) or not is_second]
            )
        # A second twist is the same robot's, unless it is named like another.
        elif command.uses(*command.tracks) and (states := own if is_second else own or places):
            self._add_velocity(states[0], command, set(filter(command.uses, command.tracks)))

    def _command_point(self, command: Signal, places: list[Signal]) -> None:
        """A target or a velocity that one of `places` follows."""
        axes = [axis for axis in "xyz" if command.has(axis)]
        fits = {
            s: median_fit([(command.tracks[a], s.tracks[a]) for a in axes if s.has(a)])
            for s in places
        }
        followed = [
            state for state in places if max(fits[state]) > LIKELY and not state.is_odometry
        ]
        if not followed:
            return
        state = max(followed, key=lambda state: max(fits[state]))
        if command.is_velocity is None and fits[state].as_velocity > fits[state].as_target:
            self._add_velocity(state, command, {RATES[a] for a in RATES if command.uses(a)})
            return
        is_3d = command.has("z") and state.has("z") and (command.uses("z") or _is_3d(state))
        turns = _is_oriented(command, True) and _is_oriented(state, True)
        self._add_place(
            state, "point" if not is_3d else "pose3" if turns else "point3", _TARGET, command
        )

    def _add_velocity(self, state: Signal, command: Signal, used: set[str]) -> None:
        is_hand = bool(_HAND & set(words(state.topic))) and not state.is_odometry
        if state.has("z") and (is_hand or (used & {"vz", "wx", "wy"} and not state.is_odometry)):
            turns = used & {"wx", "wy", "wz"} and _is_oriented(state, True)
            self._add_place(state, "pose3" if turns else "point3", "velocity", command)
        elif _is_oriented(state, False) and ("wz" in used or "vy" not in used or state.is_odometry):
            self._add_place(state, "pose", "holonomic" if "vy" in used else "twist", command)
        else:
            self._add_place(state, "point", "velocity", command)

    def _add_place(self, state: Signal, space: str, kind: str, command: Signal | None) -> None:
        side = [word for word in words(state.topic) if word in ("left", "right")]
        name = "base" if SPACES[space].angles else "_".join([*side[:1], "hand"])
        self._add(name, Entity(space, state.topic, tf_frame=state.tf_frame), state, kind, command)

    def _find_robot(self) -> None:
        """With no commands: a base, or else an arm, or else whatever moves most."""
        places = [state for state in self._places() if state.spread("x", "y", "z") > 0]
        free = {j: s for j, s in self._free_joints().items() if not is_wheel(j)}
        moving = [j for j, signal in free.items() if signal.spread(j) and not is_gripper(j)]
        is_base = places and _is_robot(places[0]) and not _is_3d(places[0])
        if not is_base and len(moving) >= (3 if places else 1):
            self._add_joints(group_joints(free), _TARGET, None)
        elif places:
            state = places[0]
            if not (state in self._chosen or _is_robot(state)):
                state = max(places, key=lambda state: state.spread("x", "y", "z"))
            space = _space(state, _is_3d(state))
            self._add_place(state, space, "twist" if SPACES[space].angles else _TARGET, None)

    def _add_grippers(self) -> None:
        """One that moved with no command in the data: it may have been sent through an action."""
        if not any(is_gripper(j) for entity in self.entities.values() for j in entity.joints):
            moving = (j for j, s in self._free_joints().items() if is_gripper(j) and s.spread(j))
            self._add_joints(group_joints(moving), _TARGET, None)

    def _add_objects(self) -> None:
        is_3d = not any(self.entities[name].space.lengths == 2 for name in self.kinds)
        # A target that nothing follows is a place to bring something to.
        goals = [s for s in self.unused if s.has("x", "y") and GOALS & set(words(s.topic))]
        for state in dict.fromkeys(self._places() + goals):
            if state in self._chosen or not _is_robot(state):
                name = "_".join(w for w in words(state.topic) if w not in _TYPES)
                space = _space(state, is_3d and state.has("z"))
                self._add(name or "object", Entity(space, state.topic), state)
        for state in self.unused:
            if state.is_joints and not state.is_command and _SCENE & set(words(state.topic)):
                self._add(state.topic, Entity("vector", joints=tuple(state.tracks)), state)


def _owner(signal: Signal) -> list[str]:
    """The words that the topics of a state and of its command share, such as `left`."""
    return [word for word in own_words(signal.topic) if word not in COMMAND | {"current"}]


def _is_robot(state: Signal) -> bool:
    return state.is_odometry or not state.topic or bool((_BASE | _HAND) & set(words(state.topic)))


def _is_3d(state: Signal) -> bool:
    """Whether it rises by a tenth of its way along the floor, or is named like a hand."""
    if state.is_odometry or not state.has("z"):
        return False
    return bool(state.spread("z") > 0.1 * state.spread("x", "y") or _HAND & set(words(state.topic)))


def _is_oriented(signal: Signal, is_3d: bool) -> bool:
    if is_3d:
        return signal.has("qx", "qy", "qz", "qw") or signal.has("roll", "pitch", "yaw")
    return signal.has("yaw") or signal.has("qz", "qw")


def _space(state: Signal, is_3d: bool) -> str:
    """A pose that never turns from the frame's own axes is a point, unless it is a base's."""
    turns = state.uses("yaw", "roll", "pitch", "qx", "qy", "qz") or state.is_odometry
    return ("pose" if turns and _is_oriented(state, is_3d) else "point") + "3" * is_3d
