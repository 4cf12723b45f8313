"""The cost of sampling allocations beside heaptrack, and how right the answers are."""

import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.harness import BUILD, PILOTLIGHT, ROOT, Command, Report, measure

MIB = 1 << 20
PARSER_SETTINGS = ["env", "PYTHONHASHSEED=0"]
# Like heap_pairs.c, it prints the CPU time of one round between two Unix times.
PARSER = """
import ast, inspect, sys, textwrap, time
text = inspect.getsource(textwrap)
ast.dump(ast.parse(text))
time.sleep(max(float(sys.argv[1]) - time.time(), 0))
start, rounds = time.process_time(), 0
while rounds == 0 or time.time() < float(sys.argv[2]):
    ast.dump(ast.parse(text))
    rounds += 1
print(f"{(time.process_time() - start) / rounds:.9f}")
"""


def build(source: str, scratch: Path) -> Path:
    program = scratch / Path(source).stem
    subprocess.run(["gcc", "-O2", "-g", ROOT / source, "-o", program], check=True)
    return program


def recorder(scratch: Path, *flags: str, name: str = "heap") -> list[str | Path]:
    return [PILOTLIGHT, "record", "-t", "alloc,heap", "-o", scratch / f"{name}.pilot", *flags, "--"]


def own_figure(command: Command) -> float:
    """The number that a workload prints, among whatever its profiler says."""
    lines = measure(command).stdout.splitlines()
    return next(float(line) for line in lines if line.replace(".", "", 1).isdigit())


def window(seconds: float) -> list[str]:
    """The start and end of a measurement, late enough for every profiler to be ready."""
    start = time.time() + 2
    return [str(start), str(start + seconds)]


def costs(workload: Command, repeats: int, scratch: Path) -> tuple[float, dict[str, float]]:
    """The workload's own figure, and the median share by which each way raises it.

    A machine's speed drifts by more than we are looking for, so all the ways run at once, taking
    turns on one CPU. The chance layout of a process matters as much, hence the repeats.
    """
    ways: dict[str, Command] = {
        "plain": [],
        "no profiler": ["env", f"LD_PRELOAD={BUILD / 'libpilotlight-heap.so'}"],
        "recorded": recorder(scratch),
        "recorded without BPF": recorder(scratch, "--no-bpf", name="plain_perf"),
    }
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *workload]
    rounds = []
    with ThreadPoolExecutor(len(ways)) as pool:
        for _ in range(repeats):
            timed = [*pinned, *window(2)]
            rounds.append(list(pool.map(own_figure, [[*way, *timed] for way in ways.values()])))
    shares = {
        name: statistics.median(figures[index] / figures[0] - 1 for figures in rounds)
        for index, name in enumerate(ways)
        if index > 0
    }
    return statistics.median(figures[0] for figures in rounds), shares


def run_costs(report: Report, scratch: Path) -> None:
    heaptrack: Command = ["heaptrack", "-o", scratch / "heaptrack"]
    pairs = build("bench/heap_pairs.c", scratch)
    plain, shares = costs([pairs], 3, scratch)
    report.figure("64-byte malloc and free", plain, "ns")
    for name, share in shares.items():
        report.figure(f"  added, {name}", share * plain, "ns", at_most=5)
    traced = own_figure([*heaptrack, pairs, *window(0.3)])
    report.figure("  added, heaptrack", traced - plain, "ns")

    script = scratch / "parse.py"
    script.write_text(PARSER)
    plain, shares = costs([*PARSER_SETTINGS, sys.executable, script], 13, scratch)
    for name, share in shares.items():
        report.figure(f"Python parsing source: CPU added, {name}", 100 * share, "%", at_most=2)
    # Without Python's own pools, or it would not see the objects.
    settings = [*PARSER_SETTINGS, "PYTHONMALLOC=malloc"]
    traced = own_figure([*settings, *heaptrack, sys.executable, script, *window(1)])
    report.figure("Python parsing source: CPU added, heaptrack", 100 * (traced / plain - 1), "%")


def run_accuracy(report: Report, scratch: Path) -> None:
    runs, mib = 100, 300
    volumes = build("tests/workloads/heap_volumes.c", scratch)
    script = f'for _ in $(seq {runs}); do "$0" {mib} & echo $!; wait; done'
    pids = measure([*recorder(scratch), "sh", "-c", script, volumes]).stdout.split()
    sites = {"tiny": "48 bytes", "medium": "1 KiB", "large": "2 MiB"}
    errors: dict[str, list[float]] = {site: [] for site in sites}
    covered = 0
    for pid in pids:
        top: Command = [PILOTLIGHT, "top", scratch / "heap.pilot", "-t", "alloc", "--json"]
        for row in json.loads(measure([*top, "--where", f'{{pid="{pid}"}}']).stdout)["rows"]:
            if row["name"] in sites:
                errors[row["name"]].append(100 * (row["total"] / (mib * MIB) - 1))
                covered += row["total_share"]["low"] <= 1 / 3 <= row["total_share"]["high"]
    for site, size in sites.items():
        worst = max(abs(error) for error in errors[site])
        report.figure(
            f"{mib} MiB in blocks of {size}: mean error", statistics.mean(errors[site]), "%"
        )
        report.figure(f"  worst of {runs} runs", worst, "%", at_most=15)
    report.figure("95% intervals that hold the truth", 100 * covered / (3 * runs), "%", at_least=92)


def run_leak(report: Report, scratch: Path) -> None:
    measure([*recorder(scratch), build("tests/workloads/heap_leak.c", scratch), "30", "4"])
    answer = json.loads(measure([PILOTLIGHT, "findings", scratch / "heap.pilot", "--json"]).stdout)
    leaks = [finding for finding in answer["findings"] if finding["kind"] == "leak"]
    report.figure("leaks found beside a cache and churn", len(leaks), at_most=1, at_least=1)
    for leak in leaks:
        error = abs(leak["size"]["value"] / (4 * MIB) - 1)
        report.figure(f"  error in the rate of {leak['function']}", 100 * error, "%", at_most=25)


def run(report: Report, scratch: Path) -> None:
    run_costs(report, scratch)
    run_accuracy(report, scratch)
    run_leak(report, scratch)
