"""How much two threads in ping-pong are slowed, beside perf and offcputime."""

import contextlib
import re
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import crowd
from bench.harness import PILOTLIGHT, ROOT, Command, Report, measure

ROUNDS = 9
ONE_CPU = ["taskset", "-c", "0"]


@contextlib.contextmanager
def started(command: Command, read_errors: bool = False) -> Iterator["subprocess.Popen[bytes]"]:
    errors = subprocess.PIPE if read_errors else subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def figure_in(output: str, pattern: str) -> float:
    found = re.search(pattern, output)
    assert found, output
    return float(found[1])


def round_trip(profiler: Command, program: Path) -> float:
    """On one CPU, where a round trip is two switches and little else."""
    output = measure([*profiler, *ONE_CPU, program, "ping_pong", "0.7"]).stdout
    return figure_in(output, r"RoundTrip (\d+)")


def round_trip_under_offcputime(program: Path) -> float | None:
    """None where it cannot run: it needs kprobes and the kernel's headers."""
    if not Path("/sys/bus/event_source/devices/kprobe").exists():
        return None
    command: Command = [*ONE_CPU, "sh", "-c", f"sleep 8; exec {program} ping_pong 1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as workload:
        with started(["offcputime-bpfcc", "-p", str(workload.pid)]) as tracer:
            output = workload.communicate()[0]
            return figure_in(output, r"RoundTrip (\d+)") if tracer.poll() is None else None


def round_trip_under_up(scratch: Path, program: Path) -> float:
    """`up` starts on a quiet host, so it has first to notice the switches."""
    up = crowd.start_up("", scratch, [], seconds=3)
    nanos = round_trip([], program)
    crowd.stop(up)
    return nanos


def build_workload(scratch: Path, name: str) -> Path:
    source = ROOT / "tests" / "workloads" / name
    program = scratch / name.replace(".", "_")
    compiler = {
        ".cc": ["g++", "-O2", "-std=c++20", "-pthread"],
        ".rs": ["rustc", "-O", "-Cstrip=symbols", "--edition=2021"],
    }[source.suffix]
    subprocess.run([*compiler, source, "-o", program], check=True)
    return program


def own_timings(output: str) -> dict[str, float]:
    """The sum for each name, of lines that read "name nanoseconds"."""
    timings: dict[str, float] = {}
    for name, nanos in map(str.split, output.splitlines()):
        timings[name] = timings.get(name, 0) + float(nanos)
    return timings


def run_in_namespace(report: Report, scratch: Path) -> None:
    program = build_workload(scratch, "waits.cc")
    ours: Command = [PILOTLIGHT, "record", "-t", "all", "-o", scratch / "r.pilot", "--"]
    perf: Command = ["perf", "record", "-N", "-e", "cs", "-c", "1", "-g", "-o", scratch / "p", "--"]
    peers: dict[str, Callable[[], float | None]] = {
        "pilotlight up": lambda: round_trip_under_up(scratch, program),
        "pilotlight record -t all": lambda: round_trip(ours, program),
        "perf record -e cs -g": lambda: round_trip(perf, program),
        "offcputime": lambda: round_trip_under_offcputime(program),
    }
    ratios: dict[str, list[float]] = {name: [] for name in peers}
    for _ in range(ROUNDS):
        # The machine's speed drifts, so each is compared with the runs on both sides of it.
        before = alone = round_trip([], program)
        for name, under in peers.items():
            if nanos := under():
                alone = round_trip([], program)
                ratios[name].append(2 * nanos / (before + alone))
                before = alone
    report.figure("ping-pong's round trip, alone", alone, "ns")
    for name, each in ratios.items():
        if not each:
            print(f"  {name} cannot run on this kernel")
            continue
        target = {"pilotlight up": 1.03, "pilotlight record -t all": 1.12}.get(name)
        report.figure(f"ping-pong's slowdown under {name}", statistics.median(each), at_most=target)


def run(report: Report, scratch: Path) -> None:
    crowd.run_module_in_namespace(__name__, report, scratch)


if __name__ == "__main__":
    crowd.main_in_namespace(run_in_namespace)
