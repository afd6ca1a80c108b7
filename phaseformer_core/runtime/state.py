"""All that the control step reads and writes: its settings, an episode's memory, and its arrays."""

from typing import NamedTuple, get_args

import numpy as np

from ..features import MAX_AIM, Features
from ..layout import MAX_POINT
from ..recipe import MAX_CHUNK, MAX_HISTORY, Clock
from ..response.model import Motion, ResponseModel
from ..structs import Struct, array
from ..task import MAX_ACTION, MAX_GOALS, MAX_STATE

MAX_STARTS = 1024  # a power of two
MAX_PATHS = 64
BINS = 16  # of recent motion
CLOCKS = get_args(Clock)
LINEAR, PROGRESS, ESTIMATOR, FILTER = range(len(CLOCKS))


class StepSettings(Struct):
    """Fixed once a Controller is made. Arrays of `MAX_ACTION` are by value of the action."""

    features: Features
    response: ResponseModel
    period: float  # s
    guards: bool
    ahead: bool  # see `Inputs`
    usual: np.ndarray = array(MAX_STATE)  # the `Symmetry.usual` of each entity that has one

    # The networks. Each `_at` is an offset into their memory.
    phase_at: int
    output_at: int
    estimate_at: int
    estimator_length: int  # instructions
    action_mean: np.ndarray = array(MAX_ACTION)
    action_unit: np.ndarray = array(MAX_ACTION)

    # As in the recipe's `Actions`.
    chunk: int
    execute: int
    blend: float
    patience: float
    achieved: bool
    keeps_time: bool  # whether there is a history, a chunk or a servo to keep at the task's rate

    # As in the policy's `Timing`.
    clock: int
    duration: float
    longest: float
    doubt: float
    leeway: float
    time_limit: float
    ends_with_phase: bool

    # As in the policy's `Envelope` and `Targets`.
    radius: float
    slack: float
    stall: float
    start: float
    stray: float
    rejoin: float  # the farthest from its route that the robot may be resumed
    tolerance: float  # the task's, or infinity
    surely_near: float  # an embedded distance that is within both
    jump: float
    speed: float
    low: np.ndarray = array(MAX_ACTION)
    high: np.ndarray = array(MAX_ACTION)
    target_rate: np.ndarray = array(MAX_ACTION)
    first_lead: np.ndarray = array(MAX_ACTION)
    held: np.ndarray = array(2, MAX_ACTION)  # the least and the most steady error of a target
    point_weights: np.ndarray = array(MAX_POINT)  # of the embedded robot's values
    stray_weights: np.ndarray = array(2, MAX_POINT)  # of those, for `stray` and for `tolerance`
    action_weights: np.ndarray = array(MAX_ACTION)  # the same, for the values that are driven
    least_owed: np.ndarray = array(MAX_ACTION)  # missing motion that counts towards a stall
    hard_owed: np.ndarray = array(MAX_ACTION)  # that is a stall, though the other values move

    # The robot's own limits and servos.
    max_speed: np.ndarray = array(MAX_ACTION)  # by part
    max_turn_rate: float
    servo: np.ndarray = array(MAX_ACTION, 2, 2)  # see `preparation._servo_step`
    brake: np.ndarray = array(MAX_ACTION)  # s of velocity by which to aim behind; 0 with no servo

    goal_entity: int
    goal_target: int  # the first column of the entity that is the goal, or NONE
    goal_size: int
    goal_count: int
    goal_tolerance: float
    goal_radius: float
    goals: np.ndarray = array(MAX_GOALS, MAX_STATE)  # laid out as observations


class WayLayout(Struct):
    route: int  # its index in `Controller.routes`
    first: int  # row of its track
    last: int
    goal_from: float


class MotionBins(Struct):
    """The robot's recent travel, averaged in a ring of short bins."""

    count: int  # bins closed so far
    time: float  # s since the episode began
    samples: int  # in the open bin
    sums: np.ndarray = array(MAX_ACTION)  # of the open bin
    noise: np.ndarray = array(MAX_ACTION)  # σ of a bin's mean
    times: np.ndarray = array(BINS)
    paces: np.ndarray = array(BINS)
    measured: np.ndarray = array(BINS, MAX_ACTION)
    expected: np.ndarray = array(BINS, MAX_ACTION)
    commanded: np.ndarray = array(BINS, MAX_ACTION)  # `expected`, with what is yet to come


class EpisodeState(Struct):
    """All zeros is a new episode."""

    reason: int  # an index of REASONS; 0 while it runs
    seen: int  # observations
    asked_route: int  # 1 more than its index; 0 for any
    has_way: bool
    way: int
    is_resuming: bool
    rejoining: float  # the share of its speed that a resumed robot still holds back
    phase: float
    ending: float  # s for which the filter has put ρ near its end
    elapsed: float  # s of demonstration
    pace: float  # the share of the planned speed at which the robot was last sent
    asked_slowing: float  # 1 less the least speed scale of the Controller's own `monitors`
    speed_scale: float  # the least of all monitors'
    start_distance: float
    goal_error: float

    # Observations.
    start: np.ndarray = array(MAX_STATE)
    measured: np.ndarray = array(MAX_STATE)  # the newest
    latest: np.ndarray = array(MAX_STATE)  # the same, with the robot moved `ahead`
    window: np.ndarray = array(MAX_HISTORY + 1, MAX_STATE)  # at the task's rate, newest first
    point: np.ndarray = array(MAX_POINT, of=np.float32)  # the robot of `latest`, embedded
    last_point: np.ndarray = array(MAX_POINT, of=np.float32)
    travel: np.ndarray = array(MAX_ACTION)  # measured; see `ActionKind`
    last_travel: np.ndarray = array(MAX_ACTION)
    motion: Motion
    bins: MotionBins

    # The track at the robot's place.
    aim: np.ndarray = array(MAX_AIM)  # see `write_features`
    wait_left: float  # s

    # The plan, and the command.
    due: float  # steps of the task that have passed and are not yet counted
    age: int  # steps since the network last ran
    waited: float  # s since the last command
    plan: np.ndarray = array(MAX_CHUNK, MAX_ACTION)
    plan_weights: np.ndarray = array(MAX_CHUNK)
    action: np.ndarray = array(MAX_ACTION)
    lead: np.ndarray = array(MAX_ACTION)  # of a resumed target over its position: a grip or a load
    servo_velocity: np.ndarray = array(MAX_ACTION)

    # Since when, and where, nothing has happened.
    idle: float
    idle_point: np.ndarray = array(MAX_POINT, of=np.float32)
    idle_goal_error: float
    idle_travel: np.ndarray = array(MAX_ACTION)

    scratch: np.ndarray = array(MAX_ACTION)
    scratch_squares: np.ndarray = array(MAX_STARTS, of=np.float32)


class StepArrays(NamedTuple):
    """Every array that a step touches."""

    settings: np.ndarray  # one StepSettings
    episode: np.ndarray  # one EpisodeState
    scaling: np.ndarray  # (2, features): mean, gain
    paths: np.ndarray  # embedded demonstrations, (phases, point size, count)
    starts: np.ndarray  # embedded, (point size, count)
    start_ways: np.ndarray
    ways: np.ndarray  # of WayLayout
    track: np.ndarray  # a row for each step: the state, the action, and the steps left of a wait
    track_points: np.ndarray  # the states, embedded
    program: np.ndarray  # the estimator's instructions, then the policy's
    memory: np.ndarray  # this and the next two as in `Assembly`
    codes: np.ndarray
    words: np.ndarray
