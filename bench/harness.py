"""What the benchmarks share: where things are, timing a command, and reporting a figure."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PILOTLIGHT_BUILD_DIR", ROOT / "build"))
PILOTLIGHT = BUILD / "pilotlight"
PEERS = BUILD / "peers"

Command = Sequence[str | Path]


@dataclass
class Measured:
    stdout: str
    stderr: str
    wall_seconds: float
    cpu_seconds: float  # With the children that it waited for.
    peak_bytes: int


def measure(command: Command, keep_output: bool = True) -> Measured:
    """Runs a command that must succeed."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.monotonic()
        process = subprocess.Popen(
            command, stdout=stdout if keep_output else subprocess.DEVNULL, stderr=stderr
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        output, errors = (file.read().decode(errors="replace") for file in (stdout, stderr))
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed: {errors}")
    return Measured(output, errors, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


class Report:
    """Prints figures as they are measured, and remembers the targets that were missed."""

    def __init__(self) -> None:
        self.missed: list[str] = []

    def figure(
        self,
        name: str,
        value: float,
        unit: str = "",
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        line = f"  {name:<62} {value:>10.{0 if abs(value) >= 1000 else 3}f} {unit:<6}"
        if at_most is not None or at_least is not None:
            met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
            bounds = {"at least": at_least, "at most": at_most}
            target = ", ".join(f"{how} {it}" for how, it in bounds.items() if it is not None)
            line += f" target {target}: {'met' if met else 'MISSED'}"
            if not met:
                self.missed.append(name)
        print(line.rstrip(), flush=True)
