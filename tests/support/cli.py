"""Runs the binary as a user would."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PILOTLIGHT_BUILD_DIR", ROOT / "build"))
PILOTLIGHT = BUILD / "pilotlight"


def pilotlight(*arguments, status=0, prefix=(), timeout=180, **options):
    """Runs a command to its end, and checks its exit status unless `status` is None."""
    command = [str(word) for word in (*prefix, PILOTLIGHT, *arguments)]
    options.setdefault("text", True)
    done = subprocess.run(command, capture_output=True, timeout=timeout, **options)
    assert status is None or done.returncode == status, f"exit {done.returncode}: {done.stderr}"
    return done


def pilotlight_json(*arguments, **options):
    return json.loads(pilotlight(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=1, **options):
    """The one line with which a command fails."""
    done = pilotlight(*arguments, status=status, **options)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def wait_for(condition, seconds=60, what="the condition"):
    """Polls until `condition()` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return found


def await_address(process, log, seconds=60):
    """The URL that a server announces in the file `log`."""

    def announced():
        text = log.read_text(errors="replace")
        found = re.search(r"listening on (\S+)\n", text)
        assert found or process.poll() is None, text
        return found and found[1]

    return wait_for(announced, seconds, "the server to listen")


class Server:
    """`up`, `serve` or `view` on a free loopback port, for the length of a `with`."""

    def __init__(self, *arguments, prefix=(), listen="127.0.0.1:0", program=PILOTLIGHT, **options):
        self._log = tempfile.NamedTemporaryFile(prefix="pilotlight-log-")
        command = [str(word) for word in (*prefix, program, *arguments, "--listen", listen)]
        self.process = subprocess.Popen(command, stderr=self._log, **options)

    def __enter__(self):
        try:
            self.url = await_address(self.process, Path(self._log.name))
        except BaseException:
            self.stop(signal.SIGKILL)
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def stop(self, how=signal.SIGTERM):
        """Signals the server, and returns its exit status."""
        if self.process.poll() is None:
            self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
