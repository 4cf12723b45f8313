"""Collects what the sanitizers report, in whichever process of a sanitized build."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.cli import BUILD

# A frame that a process could not name itself, as in the worker's sandbox.
UNNAMED_FRAME = re.compile(r"^( +#\d+) .*?\((/[^()]+)\+(0x[0-9a-f]+)\).*", re.MULTILINE)

# Only for others' code.
LEAKS = """
# Its start-up makes an object and keeps no pointer. A test preloads it, for the profiled program.
leak:libtcmalloc_minimal.so
"""


def _configured():
    cache = BUILD / "CMakeCache.txt"
    found = cache.exists() and re.search(r"^PILOTLIGHT_SANITIZE:\w+=(.+)", cache.read_text(), re.M)
    return found[1].split(",") if found else []


SANITIZERS = _configured()
# A sanitized profiler is slow to read a new process, which must run for that much longer.
SLOWDOWN = 4 if SANITIZERS else 1


def _name_frame(frame):
    number, binary, address = frame.groups()
    command = ["llvm-addr2line-19", "--functions", "--demangle", "--pretty-print", "-e", binary]
    named = subprocess.run([*command, address], capture_output=True, text=True).stdout
    return f"{number} {named.strip()} ({binary}+{address})"


class Reports:
    """Has every process that is started from now on write its reports to a file in `folder`.

    An exit status would not do: a worker's is taken for the fault of the file that it read, and a
    server's is often not looked at.
    """

    def __init__(self, folder):
        self._folder = Path(folder)
        self._taken = {}
        if not SANITIZERS:
            return
        self._folder.chmod(0o777)  # Some tests run as another user.
        leaks = self._folder / "leaks.supp"
        leaks.write_text(LEAKS)
        leaks.chmod(0o644)
        os.environ["LSAN_OPTIONS"] = f"suppressions={leaks}:print_suppressions=0"
        common = f"log_path={folder}/process:handle_abort=1:handle_sigill=1"
        os.environ["ASAN_OPTIONS"] = f"{common}:check_initialization_order=1:strict_init_order=1"
        os.environ["UBSAN_OPTIONS"] = f"{common}:print_stacktrace=1"
        os.environ["TSAN_OPTIONS"] = f"{common}:second_deadlock_stack=1"

    def take(self):
        """What was reported since the last call."""
        news = []
        for log in sorted(self._folder.glob("process.*")):
            # Another user's process may get the same id, and dies if it cannot open its log.
            log.chmod(0o666)
            # It stays, since its process may have more to say.
            text = log.read_text(errors="replace") if log.stat().st_size else ""
            if fresh := text.removeprefix(self._taken.get(log, "")):
                news.append(f"{log.name}:\n{UNNAMED_FRAME.sub(_name_frame, fresh)}")
                self._taken[log] = text
        return "\n".join(news)

    def assert_none(self):
        if text := self.take():
            pytest.fail(f"a sanitizer reported:\n{text}", pytrace=False)
