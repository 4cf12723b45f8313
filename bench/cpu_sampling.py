"""What one CPU sample costs: the pause it causes, and the profiler's own time, beside perf."""

import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from bench.harness import BUILD, PILOTLIGHT, ROOT, Command, Report, measure

FREQUENCY = "4999"
DEPTH = "32"
ROUNDS = 5


def build_pause(scratch: Path, flag: str) -> Path:
    program = scratch / f"pause{flag}"
    subprocess.run(["cc", "-O2", "-g", flag, ROOT / "bench" / "pause.c", "-o", program], check=True)
    return program


def pause_micros(profiler: Command, program: Path, warm_up_seconds: float = 0.3) -> float:
    output = measure([*profiler, program, "1", DEPTH, FREQUENCY, str(warm_up_seconds)]).stdout
    found = re.search(r"median_ns=(\d+)", output)
    assert found, output
    return int(found[1]) / 1000


def cpu_seconds(pid: int) -> float:
    """A running process's, with the children that it has waited for."""
    own = time.clock_gettime(~pid << 3 | 2)  # The id that clock_getcpuclockid would give.
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return own + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def steady_cost(command: Command, recording: Path, warm_up: int) -> tuple[float, set[str]]:
    """The CPU microseconds a sample that `record` takes in the five seconds after `warm_up`, which
    is reading, naming and storing but not starting; and the managed functions that it saw."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as ours:
        time.sleep(warm_up)
        start, before = time.time(), cpu_seconds(ours.pid)
        time.sleep(5)
        end, after = time.time(), cpu_seconds(ours.pid)
    window = ["--from", f"{start:.3f}", "--to", f"{end:.3f}"]
    top = json.loads(measure([PILOTLIGHT, "top", recording, *window, "--json"]).stdout)
    managed = {row["name"] for row in top["rows"] if row["kind"] == "managed"}
    return (after - before) / int(top["samples"]) * 1e6, managed


def perf_cost(record: Command, data: Path, program: Path, seconds: int) -> tuple[float, int]:
    timing = data.with_suffix(".time")
    timed: Command = ["/usr/bin/time", "-o", timing, "-f", "%U %S", program]
    timed = [*timed, str(seconds), DEPTH, FREQUENCY]
    ran = measure([*record, *timed])
    script = measure(["perf", "script", "-i", data, "--no-inline"], keep_output=False)
    found = re.search(r"\((\d+) samples\)", ran.stderr)
    assert found, ran.stderr
    own = sum(map(float, timing.read_text().split()))
    return ran.cpu_seconds - own + script.cpu_seconds, int(found[1])


def micros_per_sample(short: tuple[float, int], long: tuple[float, int]) -> float:
    """The slope between two runs, which leaves out what starting costs."""
    return (long[0] - short[0]) / (long[1] - short[1]) * 1e6


def run(report: Report, scratch: Path) -> None:
    plain = build_pause(scratch, "-fomit-frame-pointer")
    framed = build_pause(scratch, "-fno-omit-frame-pointer")
    recording, data = scratch / "pause.pilot", scratch / "perf.data"
    ours: Command = [PILOTLIGHT, "record", "-F", FREQUENCY, "-o", recording, "--"]
    perf: Command = ["perf", "record", "-N", "-e", "cpu-clock", "-F", FREQUENCY, "-o", data]
    perf_dwarf: Command = [*perf, "--call-graph", "dwarf", "--"]
    samplers: dict[str, tuple[Command, Path]] = {
        "an empty BPF program": ([BUILD / "bench" / "empty_sampler_bench", FREQUENCY], plain),
        "pilotlight record": (ours, plain),
        "perf record -g, with frame pointers": ([*perf, "-g", "--"], framed),
        "perf record --call-graph dwarf": (perf_dwarf, plain),
    }
    rounds = [{name: pause_micros(*how) for name, how in samplers.items()} for _ in range(ROUNDS)]
    for name in samplers:
        report.figure(f"pause, {name}", statistics.median(each[name] for each in rounds), "µs")

    def ratio(peer: str) -> float:
        return statistics.median(each["pilotlight record"] / each[peer] for each in rounds)

    report.figure(
        "our pause over perf -g's", ratio("perf record -g, with frame pointers"), at_most=0.85
    )
    report.figure(
        "our pause over perf's in DWARF mode", ratio("perf record --call-graph dwarf"), at_most=1
    )

    our_micros, _ = steady_cost([*ours, plain, "10", DEPTH, FREQUENCY], recording, warm_up=4)
    perf_micros = micros_per_sample(*(perf_cost(perf_dwarf, data, plain, run) for run in (1, 7)))
    report.figure("user-space CPU a sample, pilotlight record", our_micros, "µs")
    report.figure("user-space CPU a sample, perf's DWARF mode and perf script", perf_micros, "µs")
    report.figure("our CPU over perf's", our_micros / perf_micros, at_most=0.1)
