"""The base class of every node, and the process that spins nodes and stops them on a signal."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from phaseformer_core.errors import InputError
from phaseformer_core.files import cache_folder, is_writable
from phaseformer_core.settings import convert

from .. import PARENT
from .executor import MessagesFirst

TICK = 0.025  # s
SLOW_START = 5.0  # s
LOST_CALL = 5.0  # s; an answer is lost if it is sent before discovery has finished both ways
COMPILING = "still starting: the first run after an install compiles kernels"
NOT_SUSPENDED = "halted instead of suspended; Ctrl-C in the foreground ends it"
ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
#: Ctrl-Z, and a background job's use of its terminal. A suspended node could neither stop the
#: robot nor record it, and would act on old requests when resumed; so these only stop the robot.
SUSPENDING = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
SIGNALS = ENDING + SUSPENDING
_OF_RCLPY = ("use_sim_time", "start_type_description_service", "qos_overrides.")

T = TypeVar("T", bound=msgspec.Struct)
N = TypeVar("N", bound="TickingNode")


class Ended(Exception):
    """The process was asked to end; the message is the reason."""


class TickingNode(Node):
    """A node that `Process` can run. Keyword options go to rclpy's Node."""

    outlives_parent = False
    ignored_signals: tuple[int, ...] = ()

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self.steady = Clock(clock_type=ClockType.STEADY_TIME)  # runs on when /clock stops
        self.create_timer(TICK, self.tick, clock=self.steady)

    def read_parameters(self, kind: type[T], **settable: Callable[[str], None]) -> T:
        """Declare the fields of `kind` as parameters. A mistyped name is an error.

        Those in `settable` are text, and may be set later. Each new value goes to its function,
        which refuses it with InputError.
        """
        given = self.get_parameters_by_prefix("")
        values = {name: p.value for name, p in given.items() if not name.startswith(_OF_RCLPY)}
        for name in set(settable) & set(given):
            values[name] = _text(given.pop(name))
            self.undeclare_parameter(name)  # or it would be held to the type of its first value
        parameters = convert(values, kind, f"parameters of {self.get_name()}")
        for name in set(kind.__struct_fields__) - set(given):
            value = getattr(parameters, name)
            value = None if value == () else value
            descriptor = ParameterDescriptor(dynamic_typing=True)
            self.declare_parameter(name, value, descriptor, ignore_override=True)
        self.add_on_set_parameters_callback(partial(_set_parameters, settable))
        return parameters

    def offer(self, service: str, action: Callable[[], str]) -> None:
        """A Trigger service that answers with what `action` returns, or with its InputError."""

        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message, response.success = action(), True
            except (InputError, OSError) as error:
                response.message = str(error)
                self.get_logger().warning(f"{service.lstrip('~/')} refused: {error}")
            return response

        self.create_service(Trigger, service, answer)

    def tick(self) -> None:
        """Called every TICK seconds."""

    def work(self, process: "Process") -> None:
        """The main loop. The process ends when it returns."""
        process.spin_until(lambda: False)

    def halt(self) -> None:
        """Called in place of a suspension: stop the robot until it is asked to move again."""

    def close(self, reason: str) -> None:
        """Called once as the process ends, however it does, while publishing still works."""


def _set_parameters(
    settable: Mapping[str, Callable[[str], None]], parameters: list[Parameter]
) -> SetParametersResult:
    if fixed := [parameter.name for parameter in parameters if parameter.name not in settable]:
        return SetParametersResult(reason=f"`{fixed[0]}` is read once; restart the node")
    try:
        for parameter in parameters:
            settable[parameter.name](_text(parameter))
    except InputError as error:
        return SetParametersResult(reason=str(error))
    return SetParametersResult(successful=True)


def _text(parameter: Parameter) -> str:
    """ROS reads what was typed as YAML, so the text `1` or `true` arrives as another type."""
    if isinstance(value := parameter.value, str):
        return value
    if isinstance(value, int):
        return str(value).lower()
    raise InputError(f"`{parameter.name}` is text, not {value}; quote it twice, as in \"'1.5'\"")


class Process:
    """Nodes on one thread. Make one with `open_process`."""

    def __init__(self) -> None:
        self.nodes: list[TickingNode] = []
        self._executor = MessagesFirst()
        self._signalled = self._halting = False

    def spin_until(self, done: Callable[[], object]) -> None:
        """Run callbacks until `done()`. Raises Ended on a signal or the parent's death."""
        bound = not any(node.outlives_parent for node in self.nodes)
        turns = self._executor.turns()
        while not done():
            next(turns)
            if self._signalled:
                raise Ended("signal")
            if bound and os.getppid() != PARENT:
                raise Ended("orphaned")
            if self._halting:
                self._halting = False
                for node in self.nodes:
                    node.halt()
                self.nodes[-1].get_logger().warning(NOT_SUSPENDED)

    def spin_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.spin_until(lambda: time.monotonic() >= end)

    def add(self, node: TickingNode) -> None:
        self.nodes.append(node)
        self._executor.add_node(node)

    def node(self, kind: type[N]) -> N:
        """The first node of that class."""
        return next(node for node in self.nodes if isinstance(node, kind))

    def on_signal(self, number: int, _: object) -> None:
        if not any(number in node.ignored_signals for node in self.nodes):
            self._signalled |= number in ENDING
            self._halting |= number in SUSPENDING


@contextmanager
def open_process(makers: Iterable[Callable[[], TickingNode]]) -> Iterator[Process]:
    """Start ROS and the nodes, and close them whatever happens."""
    # rclpy's own handlers would shut ROS down before a last stop could be sent. Until the nodes
    # are built nothing moves, and a signal may simply kill.
    usual = {number: signal.signal(number, signal.SIG_DFL) for number in SIGNALS}
    _keep_logs_writable()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except (rclpy_implementation.RCLError, rclpy_implementation.UnknownROSArgsError) as error:
        raise InputError(f"cannot start ROS: {error}") from None
    process, reason = Process(), "fault"
    notice = threading.Timer(SLOW_START, print, [COMPILING], {"file": sys.stderr, "flush": True})
    try:
        notice.start()
        for make in makers:
            process.add(make())
        notice.cancel()
        for number in SIGNALS:
            signal.signal(number, process.on_signal)
        # Or a write from the background would raise it for ever. ROS's threads still hear it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        yield process
        reason = "finished"
    except Ended as ended:
        reason = str(ended)
    except NameValidationException as error:
        raise InputError(" ".join(str(error).rstrip(" ^\n").split())) from None
    finally:
        notice.cancel()
        for node in process.nodes:
            node.close(reason)
        for node in process.nodes:
            node.destroy_node()
        rclpy.shutdown()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTTOU])
        for number, handler in usual.items():
            signal.signal(number, handler)


def _keep_logs_writable() -> None:
    """ROS does not start without a folder for its logs, which a read-only home denies it."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    if not os.environ.get("ROS_LOG_DIR") and not is_writable(Path(os.path.expanduser(home), "log")):
        os.environ["ROS_LOG_DIR"] = str(cache_folder() / "log")


def run(make: Callable[[], TickingNode]) -> int:
    """The `main` of a node's executable: its exit status."""
    try:
        if sys.argv[1:2] not in ([], ["--ros-args"]):  # ROS would ignore it, or take it for a topic
            raise InputError(f"unknown argument `{sys.argv[1]}`; write --ros-args -p NAME:=VALUE")
        with open_process([make]) as process:
            process.nodes[0].work(process)
    except InputError as error:
        print(" ".join(str(error).splitlines()), file=sys.stderr)
        return 2
    return 0


class Every:
    """True at most once in `seconds`, for slow work inside `tick`."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._next = seconds, 0.0

    def __call__(self) -> bool:
        due = time.monotonic() >= self._next
        if due:
            self._next = time.monotonic() + self._seconds
        return due
