"""Programs and `up` in a PID namespace of their own, which also ends them."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.footprint import Memory, Up, timing_bpf_programs
from bench.harness import PILOTLIGHT, ROOT, Report, measure

# Reading each binary once is no part of the steady state. It is over when the workers fall idle.
IDLE_WORKERS_SECONDS = 15
MAX_WARM_UP_SECONDS = 300
MEMORY_BUDGET_MB = 256
MB = 1 << 20


def run_module_in_namespace(module: str, report: Report, scratch: Path) -> None:
    """The module's `__main__` calls `main_in_namespace`."""
    own_namespace = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    subprocess.run([*own_namespace, sys.executable, "-m", module, scratch], cwd=ROOT, check=True)
    report.missed += json.loads((scratch / "missed.json").read_text())


def main_in_namespace(benchmark: Callable[[Report, Path], None]) -> None:
    report, scratch = Report(), Path(sys.argv[1])
    benchmark(report, scratch)
    (scratch / "missed.json").write_text(json.dumps(report.missed))


def start(command: str, scratch: Path, niceness: int = 0, copy: int = 0) -> subprocess.Popen[bytes]:
    """In the command, $N is the copy's number."""
    return subprocess.Popen(
        f"exec nice -n {niceness} {command}",
        shell=True,
        cwd=scratch,
        env=os.environ | {"N": str(copy), "HOME": str(scratch)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def start_up(
    flags: str, scratch: Path, crowd: list[subprocess.Popen[bytes]], seconds: float = 5
) -> Up:
    budgets = f"--memory-budget {MEMORY_BUDGET_MB}MB"
    places = "--data data --cache-dir cache --listen 127.0.0.1:0"
    profiler = start(f"{shlex.quote(str(PILOTLIGHT))} up {flags} {budgets} {places}", scratch)
    time.sleep(seconds)
    if ended := {str(process.args) for process in (*crowd, profiler) if process.poll() is not None}:
        raise RuntimeError(f"these ended early: {ended}")
    return Up(profiler.pid)


def stop(up: Up) -> None:
    os.kill(up.capture, signal.SIGTERM)
    os.waitpid(up.capture, 0)


def total(scratch: Path, *flags: str) -> float:
    """Of what `up` has stored. A measure that never applied is not in the store."""
    top = [str(PILOTLIGHT), "top", str(scratch / "data"), "--json", *flags]
    done = subprocess.run(top, capture_output=True)
    return float(json.loads(done.stdout)["total"]) if done.returncode == 0 else 0


def by_label(scratch: Path, label: str, *flags: str) -> dict[str, float]:
    grouped = ["--by", f"label:{label}", "-n", "0", "--json"]
    top = json.loads(measure([PILOTLIGHT, "top", scratch / "data", *grouped, *flags]).stdout)
    return {row["name"]: row["self"] for row in top["rows"]}


def check(scratch: Path, *flags: str) -> dict[str, float]:
    return dict(
        json.loads(measure([PILOTLIGHT, "check", scratch / "data", "--json", *flags]).stdout)
    )


def largest_memory(up: Up, seconds: int) -> Memory:
    end = time.monotonic() + seconds
    seen = []
    while time.monotonic() < end:
        seen.append(up.memory())
        time.sleep(0.25)
    return max(seen, key=lambda memory: memory.total)


def measure_warm_up(report: Report, up: Up, idle_seconds: int = IDLE_WORKERS_SECONDS) -> None:
    began, spent = time.monotonic(), -1.0
    peak = 0
    while time.monotonic() - began < MAX_WARM_UP_SECONDS:
        peak = max(peak, largest_memory(up, idle_seconds).total)
        before, spent = spent, up.cpu_seconds()["workers"]
        if spent == before:
            break
    report.figure("warm-up, from an empty cache", time.monotonic() - began, "s")
    report.figure("  CPU time of the workers", spent, "s")
    report.figure("  memory, at most", peak / MB, "MB", at_most=MEMORY_BUDGET_MB)


def costs(up: Up, seconds: int) -> tuple[dict[str, float], Memory]:
    """Each part's percent of the machine, and the most memory."""
    with timing_bpf_programs():
        began, before = time.monotonic(), up.cpu_seconds()
        memory = largest_memory(up, seconds)
        ended, after = time.monotonic(), up.cpu_seconds()
    machine_seconds = (ended - began) * (os.cpu_count() or 1)
    return {part: 100 * (after[part] - before[part]) / machine_seconds for part in after}, memory


def report_share(
    report: Report, name: str, percents: dict[str, float], at_most: float | None
) -> None:
    report.figure(name, sum(percents.values()), "%", at_most=at_most)
    for part, percent in percents.items():
        report.figure(f"  {part}", percent, "%")
