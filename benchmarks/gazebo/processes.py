"""Child processes that cannot outlive the benchmark for long."""

import signal
import subprocess
import time
from contextlib import contextmanager


@contextmanager
def running(command, seconds, **options):
    """Runs `command` in the background for at most `seconds`, and ends it as Ctrl-C would."""
    limited = ["timeout", "--signal=INT", "--kill-after=10", str(seconds), *map(str, command)]
    with subprocess.Popen(limited, **{"stdin": subprocess.DEVNULL, **options}) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.005)
