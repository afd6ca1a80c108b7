"""An interactive shell on a pseudo-terminal, for what job control does to a launch."""

import contextlib
import os
import pty
import signal
import subprocess
import threading
from pathlib import Path

from harness import wait_for

CTRL_C, CTRL_Z, CTRL_BACKSLASH = "\x03", "\x1a", "\x1c"


class Terminal:
    """Types `command` into a new shell. Closing it ends all that was started there."""

    def __init__(self, command, **options):
        self._keyboard, device = pty.openpty()
        shell = ["setsid", "--ctty", "bash", "--norc", "--noediting", "+o", "history", "-i"]
        self._shell = subprocess.Popen(shell, stdin=device, stdout=device, stderr=device, **options)
        os.close(device)
        self.output = ""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.type(command + "\n")

    def _read(self):
        with contextlib.suppress(OSError):  # the last process has let go of the terminal
            while text := os.read(self._keyboard, 4096):
                self.output += text.decode(errors="replace")

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def wait_to_say(self, text):
        wait_for(lambda: text in self.output, lambda: self.output)

    def processes(self):
        """The command line of each live process of the session but the shell, by its id."""
        found = {}
        for pid in {int(path.name) for path in Path("/proc").glob("[0-9]*")} - {self._shell.pid}:
            with contextlib.suppress(OSError):
                if os.getsid(pid) == self._shell.pid:
                    found[pid] = Path(f"/proc/{pid}/cmdline").read_text()
        return {pid: words for pid, words in found.items() if words}

    def close(self):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
                os.kill(pid, signal.SIGCONT)
        wait_for(lambda: not self.processes(), self.processes)
        self._shell.kill()
        self._shell.wait()
        self._reader.join()
        os.close(self._keyboard)
