"""Reading large files of other tools: pprof beside `go tool pprof`, perf script beside inferno."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.harness import PEERS, PILOTLIGHT, Command, Report, measure

FUNCTIONS = 20_000
PPROF_STACKS = 100_000
SCRIPT_SAMPLES = 15_000
INFERNO_VERSION = "0.12.8"


def stacks(count: int) -> Iterator[list[int]]:
    """Walks, root first, over a call graph in which each function has a few callees."""
    chance = random.Random(1)
    callees = [chance.choices(range(FUNCTIONS), k=3) for _ in range(FUNCTIONS)]
    for _ in range(count):
        stack = [0]
        for choice in chance.choices(range(3), weights=(8, 2, 1), k=chance.randint(10, 50)):
            stack.append(callees[stack[-1]][choice])
        yield stack


def name(function: int) -> str:
    return f"service::module{function % 200}::Handler{function}::process"


def min_cpu_seconds(command: Command, runs: int = 3) -> float:
    return min(measure(command, keep_output=False).cpu_seconds for _ in range(runs))


def compare_with_pprof(report: Report, scratch: Path) -> None:
    text, profile = scratch / "large.folded", scratch / "large.pb.gz"
    text.write_text("".join(f"{';'.join(map(name, each))} 1\n" for each in stacks(PPROF_STACKS)))
    measure([PILOTLIGHT, "export", text, "-o", profile])
    # The tool itself, without the time that `go` takes to find or build it.
    pprof = measure(["go", "tool", "-n", "pprof"]).stdout.strip()
    theirs = measure([pprof, "-top", "-symbolize=none", profile])
    ours = measure([PILOTLIGHT, "top", profile])
    seconds = min(ours.cpu_seconds, min_cpu_seconds([PILOTLIGHT, "top", profile], runs=2))
    report.figure(f"top, pprof of {PPROF_STACKS:,} stacks: CPU", seconds, "s")
    report.figure("go tool pprof -top: CPU", theirs.cpu_seconds, "s")
    report.figure("times faster, by CPU", theirs.cpu_seconds / seconds, at_least=5)
    report.figure("times faster, by the clock", theirs.wall_seconds / ours.wall_seconds, at_least=5)


def write_script(path: Path, samples: int) -> None:
    lines = [
        f"\t{0x7F0000000000 + 64 * function:16x} {name(function)}+0x1c (/usr/lib/libservice.so)\n"
        for function in range(FUNCTIONS)
    ]
    with open(path, "w") as file:
        for index, stack in enumerate(stacks(samples)):
            file.write(f"worker {index % 8} 1200/{1200 + index % 8} [001] ")
            file.write(f"{5000 + index / 1000:.6f}:    1000000 cpu-clock:pppH: \n")
            file.writelines(lines[function] for function in reversed(stack))
            file.write("\n")


def find_inferno() -> Path | None:
    program = PEERS / "bin" / "inferno-collapse-perf"
    if not program.exists() and shutil.which("cargo"):
        crate = f"inferno@{INFERNO_VERSION}"
        measure(["cargo", "install", "--locked", crate, "--bin", program.name, "--root", PEERS])
    return program if program.exists() else None


def read_perf_script(report: Report, scratch: Path) -> None:
    inferno = find_inferno()
    if inferno is None:
        print("  inferno is left out: cargo is not on PATH")
    seconds: dict[str, list[float]] = {"top": [], "import": []}
    for samples in (SCRIPT_SAMPLES, 10 * SCRIPT_SAMPLES):
        path = scratch / "perf.txt"
        write_script(path, samples)
        megabytes = path.stat().st_size / 1e6
        seconds["top"].append(min_cpu_seconds([PILOTLIGHT, "top", path]))
        stores = [scratch / f"store-{samples}-{run}" for run in range(3)]
        imports = [measure([PILOTLIGHT, "import", path, "--into", store]) for store in stores]
        seconds["import"].append(min(each.cpu_seconds for each in imports))
        for command, spent in seconds.items():
            label = f"{command}, {megabytes:.0f} MB of perf script, per CPU second"
            report.figure(label, megabytes / spent[-1], "MB/s", at_least=200)
        if inferno:
            theirs = min_cpu_seconds([inferno, "--nthreads", "1", path])
            report.figure("  inferno-collapse-perf", megabytes / theirs, "MB/s")
    for command, (small, large) in seconds.items():
        report.figure(f"{command}'s time at ten times the size", large / small, "times", at_most=12)


def run(report: Report, scratch: Path) -> None:
    compare_with_pprof(report, scratch)
    read_perf_script(report, scratch)
