"""The cost of sampling allocations beside heaptrack, and how right the answers are."""

import json
import statistics
import subprocess
from pathlib import Path

from bench.harness import BUILD, PILOTLIGHT, ROOT, Command, Report, measure

MIB = 1 << 20
ROUNDS = 9
# Python without its own pools, so that every object comes from malloc. It reports its CPU time.
PARSER = [
    "env",
    "PYTHONMALLOC=malloc",
    "PYTHONHASHSEED=0",
    "/usr/bin/python3",
    "-c",
    "import argparse, ast, inspect, time\n"
    "text = inspect.getsource(argparse)\n"
    "start = time.process_time()\n"
    "for _ in range(12): ast.dump(ast.parse(text))\n"
    "print(time.process_time() - start)",
]


def build(source: str, scratch: Path) -> Path:
    program = scratch / Path(source).stem
    subprocess.run(["gcc", "-O2", "-g", ROOT / source, "-o", program], check=True)
    return program


def recorder(scratch: Path, *flags: str) -> list[str | Path]:
    return [PILOTLIGHT, "record", "-t", "alloc,heap", "-o", scratch / "heap.pilot", *flags, "--"]


def own_figure(command: Command) -> float:
    """The number that a workload prints, among whatever its profiler says."""
    lines = measure(command).stdout.splitlines()
    return next(float(line) for line in lines if line.replace(".", "", 1).isdigit())


def costs(workload: Command, scratch: Path) -> tuple[float, dict[str, float]]:
    """The workload's own figure, and by how much each way raises it: medians of paired runs."""
    ways: dict[str, Command] = {
        "no profiler": ["env", f"LD_PRELOAD={BUILD / 'libpilotlight-heap.so'}"],
        "recorded": recorder(scratch),
        "recorded without BPF": recorder(scratch, "--no-bpf"),
    }
    plain: list[float] = []
    added: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        plain.append(own_figure(workload))
        for name, prefix in ways.items():
            added[name].append(own_figure([*prefix, *workload]) - plain[-1])
    return statistics.median(plain), {name: statistics.median(added[name]) for name in ways}


def run_costs(report: Report, scratch: Path) -> None:
    heaptrack: Command = ["heaptrack", "-o", scratch / "heaptrack"]
    pairs = build("bench/heap_pairs.c", scratch)
    plain, added = costs([pairs, "64", "20000000"], scratch)
    report.figure("64-byte malloc and free", plain, "ns")
    for name, nanos in added.items():
        report.figure(f"  added, {name}", nanos, "ns", at_most=5)
    report.figure(
        "  added, heaptrack", own_figure([*heaptrack, pairs, "64", "1000000"]) - plain, "ns"
    )

    plain, added = costs(PARSER, scratch)
    for name, seconds in added.items():
        report.figure(f"Python parsing source: CPU added, {name}", 100 * seconds / plain, "%", 2)
    # heaptrack does not follow exec, so the settings go in front of it.
    traced = own_figure([*PARSER[:3], *heaptrack, *PARSER[3:]])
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
        report.figure(
            f"{mib} MiB in blocks of {size}: mean error", statistics.mean(errors[site]), "%"
        )
        report.figure(f"  worst of {runs} runs", max(map(abs, errors[site])), "%", at_most=15)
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
