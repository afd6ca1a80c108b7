"""Nodes as separate processes, and a node of the test's own, the probe, to talk to them.

Discovery runs separately for each pair of processes and each direction, and what is sent before
it has finished is lost. `Rig.call` waits for it. Before relying on a topic, use `Rig.connect`.
"""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

PATIENCE = 90  # s; a cold start compiles kernels, perhaps on a busy machine
STOP = [0.0, 0.0]
_names = itertools.count()
_GREETING = 0.25  # s between greetings to a node that has not answered yet


def wait_for(condition, what="", seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out: {what() if callable(what) else what}"
        time.sleep(0.01)
    return result


def node_command(executable, namespace="/", remappings=None, **parameters):
    code = f"import sys; from phaseformer_ros.nodes.{executable} import main; sys.exit(main())"
    words = [sys.executable, "-c", code, "--ros-args", "-r", f"__ns:={namespace}"]
    for pair in (remappings or {}).items():
        words += ["-r", ":=".join(pair)]
    for name, value in parameters.items():
        words += ["-p", f"{name}:={json.dumps(value, default=str)}"]
    return words


def _node_name(executable, namespace, remappings):
    name = "sim" if executable.endswith("sim_node") else executable.removesuffix("_node")
    return f"{namespace.rstrip('/')}/{(remappings or {}).get('__node', name)}"


class Heard(list):
    """The messages that the probe has heard on `topic_name`."""

    topic_name = ""


class Child:
    """A process in a group of its own, with its output kept in `lines`."""

    node_name = None  # in full, if it is known

    def __init__(self, words, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(
            words, text=True, start_new_session=True, **pipes, **options
        )
        self.lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line)

    @property
    def output(self):
        return "".join(self.lines)

    @property
    def awake(self):
        """Whether it has neither ended nor been suspended."""
        if self.process.poll() is not None:
            return False
        changes = os.WEXITED | os.WSTOPPED | os.WNOHANG | os.WNOWAIT
        return os.waitid(os.P_PID, self.process.pid, changes) is None

    def wait_to_say(self, text):
        wait_for(lambda: text in self.output or not self._reader.is_alive(), lambda: self.output)
        assert text in self.output, self.output

    def finish(self):
        """The exit status, once it and all that it started have ended."""
        wait_for(lambda: not self._reader.is_alive(), lambda: self.output)
        return self.process.wait()

    def end(self):
        """Returns whether SIGINT was enough."""
        # A clean exit takes the node out of the graph at once, and frees its shared memory.
        if self._reader.is_alive():
            with contextlib.suppress(ProcessLookupError):  # it has ended just now
                os.killpg(self.process.pid, signal.SIGINT)
                os.killpg(self.process.pid, signal.SIGCONT)
            self._reader.join(20)
        if hung := self._reader.is_alive():
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        return not hung


class Base(Child):
    """base_double.py."""

    def __init__(self, env=None, **given):
        script = Path(__file__).with_name("base_double.py")
        super().__init__([sys.executable, str(script), json.dumps(given)], env=env)
        self._period, self._changed = 1 / given.get("rate", 30), True
        self.order()

    def events(self, key):
        events = (json.loads(line) for line in list(self.lines) if line.startswith("{"))
        return [event for event in events if key in event]

    def order(self, **changes):
        """Change the base, and return its `time`, `pose` and `twist` at that moment."""
        count = len(self.events("done"))
        self._changed |= bool(changes)
        print(json.dumps(changes), file=self.process.stdin, flush=True)
        return wait_for(lambda: self.events("done")[count:], lambda: self.output[-2000:])[0]

    def wait_until_published(self):
        """Returns once a pose has been sent since the last change."""
        if self._changed and self.awake:
            due = self.order()["time"] + self._period
            wait_for(lambda: self.order()["time"] > due)
            self.order()  # one thread runs both timers, so the one that was due has now run
        self._changed = False

    def commands(self, since=0.0):
        return [event for event in self.events("command") if event["time"] >= since]

    def wait_until_driven(self):
        now = time.monotonic()
        wait_for(lambda: sum(e["command"] != STOP for e in self.commands(now)) >= 3, "no commands")

    def assert_stamped(self, since):
        """Commands bore stamps by its own clock, and none that would put off its timeout."""
        ages = [event["age"] for event in self.commands(since)]
        known = [age for age in ages if age is not None]
        assert len(known) > 0.8 * len(ages) and min(known) > -1e-6, ages

    def assert_stopped(self, since, most=8):
        """A stop came within half a second, then only a few more, then silence."""
        wait_for(lambda: (all_ := self.commands(since)) and all_[-1]["command"] == STOP, "no stop")
        wait_for(lambda: time.monotonic() - self.commands()[-1]["time"] > 0.5, "no silence", 10)
        events = self.commands(since)
        stops = list(itertools.takewhile(lambda e: e["command"] == STOP, reversed(events)))
        assert 2 <= len(stops) <= most
        assert stops[-1]["time"] - since < 0.5, [(e["time"] - since, e["command"]) for e in events]


class Rig:
    """A namespace, and the processes and topics that one test uses in it."""

    def __init__(self, probe):
        self.probe, self.namespace = probe, f"/test_{os.getpid()}_{next(_names)}"
        self._children, self._clients, self._greeted = [], {}, {}

    def adopt(self, child):
        self._children.append(child)
        return child

    def base(self, **given):
        return self.adopt(Base(**{"namespace": self.namespace} | given))

    def node(self, executable, remappings=None, **parameters):
        return self._start(executable, parameters, self.namespace, remappings)

    def graph(self, specs):
        """The nodes of a launch, by executable."""
        return {spec.executable: self._start(*spec) for spec in specs}

    def _start(self, executable, parameters, namespace, remappings):
        child = Child(node_command(executable, namespace, remappings, **parameters))
        child.node_name = _node_name(executable, namespace, remappings)
        return self.adopt(child)

    def name(self, relative):
        return relative if relative.startswith("/") else f"{self.namespace}/{relative}"

    def listen(self, kind, topic, qos=100):
        """A list that grows by each message."""
        messages = Heard()
        messages.topic_name = self.name(topic)
        self.probe.create_subscription(kind, self.name(topic), lambda m: messages.append(m), qos)
        return messages

    def publisher(self, kind, topic, qos=10):
        return self.probe.create_publisher(kind, self.name(topic), qos)

    def states(self):
        from std_msgs.msg import String

        from phaseformer_ros.io.qos import STATES

        return self.listen(String, "policy/state", STATES)

    def connect(self, *ends, count=1):
        """Wait until each listener or publisher has `count` peers, and they know of it in turn."""
        for end in ends:
            peers = partial(self._peers, end, count)
            self._settle(*self._wait(peers, f"too few others are on {end.topic_name}"))

    def _peers(self, end, count):
        """The nodes at the other end, once there are `count` and their names have arrived too."""
        probe = self.probe
        if isinstance(end, Heard):
            peers = probe.get_publishers_info_by_topic(end.topic_name)
        else:
            peers = probe.get_subscriptions_info_by_topic(end.topic_name)
        names = [f"{peer.node_namespace.rstrip('/')}/{peer.node_name}" for peer in peers]
        names = [name for name in names if name != probe.get_fully_qualified_name()]
        return len(names) >= count and "_UNKNOWN_" not in "".join(names) and names

    def call(self, service):
        """The answer, to a request sent after the nodes have met the probe and heard the base."""
        from std_srvs.srv import Trigger

        client, owner = self._client(service), self.name(service).rpartition("/")[0]
        self._wait(client.service_is_ready, f"no {service}")
        # All at once, so that a stop that is being timed does not wait for discovery.
        for name, kinds in self.probe.get_service_names_and_types():
            if name.rpartition("/")[0] == owner and "std_srvs/srv/Trigger" in kinds:
                self._client(name)
        self._settle(owner)
        answer = client.call_async(Trigger.Request())
        wait_for(answer.done, f"no answer from {service}")
        return answer.result()

    def set_route(self, node, value):
        """The result of `ros2 param set NODE route VALUE`."""
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        if (name := self.name(f"{node}/set_parameters")) not in self._clients:
            self._clients[name] = self.probe.create_client(SetParameters, name)
        self._wait(self._clients[name].service_is_ready, f"no {name}")
        self._settle(self.name(node))
        parameters = [Parameter("route", value=value).to_parameter_msg()]
        answer = self._clients[name].call_async(SetParameters.Request(parameters=parameters))
        wait_for(answer.done, f"no answer from {name}")
        return answer.result().results[0]

    def _client(self, service):
        from std_srvs.srv import Trigger

        if (name := self.name(service)) not in self._clients:
            self._clients[name] = self.probe.create_client(Trigger, name)
        return self._clients[name]

    def _settle(self, *names):
        """Greet these nodes and those that the rig started, and let the bases publish."""
        started = {child.node_name: child for child in self._children if child.node_name}
        for name in {*names, *started}:
            self._greet(name, started.get(name))
        for child in self._children:
            if isinstance(child, Base):
                child.wait_until_published()

    def _greet(self, name, child):
        """Wait until a node is running, and knows every topic and client that the probe has.

        A process announces its endpoints in order, so a node that can answer a new client knows
        all the older ones. Until then its answers are lost, so this asks what changes nothing.
        """
        from rcl_interfaces.srv import ListParameters

        probe, answers = self.probe, []
        known = [*probe.publishers, *probe.subscriptions, *self._clients, *self._children]
        if self._greeted.get(name) == known:
            return
        client, asked = probe.create_client(ListParameters, f"{name}/list_parameters"), 0.0

        def answered():
            nonlocal asked
            if client.service_is_ready() and time.monotonic() > asked + _GREETING:
                answers.append(client.call_async(ListParameters.Request()))
                asked = time.monotonic()
            return any(answer.done() for answer in answers) or (child and not child.awake)

        wait_for(answered, f"{name} does not answer; is its node being spun?")
        self._greeted[name] = known

    def _wait(self, condition, what):
        """As `wait_for`, but it gives up once a process has failed."""
        wait_for(lambda: condition() or self._failures(), what)
        result = condition()
        assert result, self._failures()
        return result

    def _failures(self):
        return [child.output for child in self._children if (child.process.poll() or 0) > 0]

    def call_until(self, service, text=None):
        """Call until it succeeds, or with `text`, until it is refused with that text."""
        answers = []

        def answered():
            answers.append(answer := self.call(service))
            time.sleep(0.03)
            return answer.success if text is None else text in answer.message

        wait_for(answered, lambda: answers[-1].message, 30)
        return answers[-1]

    def close(self):
        hung = [child.output[-2000:] for child in reversed(self._children) if not child.end()]
        assert not hung, "SIGINT did not end a process"
