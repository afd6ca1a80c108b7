"""Nodes as separate processes, and a node of the test's own to talk to them."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

PATIENCE = 90  # s; a cold start compiles kernels, perhaps on a busy machine
STOP = [0.0, 0.0]
_names = itertools.count()


def wait_for(condition, what="", seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out: {what() if callable(what) else what}"
        time.sleep(0.01)
    return result


def node_command(executable, namespace="/", remappings=None, **parameters):
    code = f"import sys; from phaseformer_ros.{executable} import main; sys.exit(main())"
    words = [sys.executable, "-c", code, "--ros-args", "-r", f"__ns:={namespace}"]
    for pair in (remappings or {}).items():
        words += ["-r", ":=".join(pair)]
    for name, value in parameters.items():
        words += ["-p", f"{name}:={json.dumps(value, default=str)}"]
    return words


class Child:
    """A process in a group of its own, with its output kept in `lines`."""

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
            os.killpg(self.process.pid, signal.SIGINT)
            self._reader.join(20)
        if hung := self._reader.is_alive():
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        return not hung


class Base(Child):
    """base_double.py."""

    def __init__(self, **given):
        script = Path(__file__).with_name("base_double.py")
        super().__init__([sys.executable, str(script), json.dumps(given)])
        self.order()

    def events(self, key):
        events = (json.loads(line) for line in list(self.lines) if line.startswith("{"))
        return [event for event in events if key in event]

    def order(self, **changes):
        """Change the base, and return its `time`, `pose` and `twist` at that moment."""
        count = len(self.events("done"))
        print(json.dumps(changes), file=self.process.stdin, flush=True)
        return wait_for(lambda: self.events("done")[count:], lambda: self.output[-2000:])[0]

    def commands(self, since=0.0):
        return [event for event in self.events("command") if event["time"] >= since]

    def wait_until_driven(self):
        now = time.monotonic()
        wait_for(lambda: sum(e["command"] != STOP for e in self.commands(now)) >= 3, "no commands")

    def assert_stopped(self, since, most=8):
        """A stop came within half a second, then only a few more, then silence."""
        wait_for(lambda: (all_ := self.commands(since)) and all_[-1]["command"] == STOP, "no stop")
        wait_for(lambda: time.monotonic() - self.commands()[-1]["time"] > 0.5, "no silence", 10)
        events = self.commands(since)
        stops = list(itertools.takewhile(lambda e: e["command"] == STOP, reversed(events)))
        assert 2 <= len(stops) <= most
        assert stops[-1]["time"] - since < 0.5


class Rig:
    """A namespace, and the processes and topics that one test uses in it."""

    def __init__(self, probe):
        self.probe, self.namespace = probe, f"/test_{os.getpid()}_{next(_names)}"
        self._children, self._clients = [], {}

    def adopt(self, child):
        self._children.append(child)
        return child

    def base(self, **given):
        return self.adopt(Base(**{"namespace": self.namespace} | given))

    def node(self, executable, remappings=None, **parameters):
        return self.adopt(Child(node_command(executable, self.namespace, remappings, **parameters)))

    def graph(self, specs):
        """The nodes of a launch, by executable."""
        words = {s.executable: node_command(s[0], s[2], s[3], **s.parameters) for s in specs}
        return {name: self.adopt(Child(command)) for name, command in words.items()}

    def name(self, relative):
        return relative if relative.startswith("/") else f"{self.namespace}/{relative}"

    def listen(self, kind, topic, qos=100):
        """A list that grows by each message."""
        messages = []
        self.probe.create_subscription(kind, self.name(topic), lambda m: messages.append(m), qos)
        return messages

    def publisher(self, kind, topic, qos=10):
        return self.probe.create_publisher(kind, self.name(topic), qos)

    def states(self):
        from std_msgs.msg import String

        from phaseformer_ros.topics import STATES

        return self.listen(String, "policy/state", STATES)

    def call(self, service):
        from std_srvs.srv import Trigger

        if service not in self._clients:
            self._clients[service] = self.probe.create_client(Trigger, self.name(service))
        client = self._clients[service]
        wait_for(lambda: client.service_is_ready() or self._failures(), f"no {service}")
        assert client.service_is_ready(), self._failures()
        answer = client.call_async(Trigger.Request())
        wait_for(answer.done, f"no answer from {service}")
        return answer.result()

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
