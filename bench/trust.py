"""Error rates of intervals and of diff, in simulation and on repeated real recordings."""

import itertools
import random
import statistics
import subprocess
import sys
from pathlib import Path

from bench.harness import BUILD, PILOTLIGHT, ROOT, Command, Report, measure

RUNS = 10
DRAWS = 60
HERTZ = 2999  # Many samples are the hard case: their own noise no longer hides the machine's.

SQL = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 250000)
  select i, hex(i * 2654435761 % 1000003) as key from n;
create index by_key on t(key);
select count(*) from t a join t b on a.key = b.key;
select count(*) from (select key from t group by substr(key, 1, 8) order by sum(i));
"""
PYTHON = """
import json, re
for round in range(40):
    text = json.dumps([{"id": i, "name": f"user {i * 7919 % 1009}"} for i in range(5000)])
    rows = sorted(json.loads(text), key=lambda row: row["name"])
    words = re.findall(r"[a-z]+ [0-9]+", text)
"""


def simulations(report: Report) -> None:
    for line in measure([BUILD / "bench" / "simulation_bench"]).stdout.splitlines():
        name, text = line.split("\t")
        if name.startswith("coverage"):
            report.figure(name, float(text), at_least=0.93, at_most=0.97)
        elif name.startswith("found"):
            report.figure(name, float(text), at_least=0.95)
        else:
            report.figure(name, float(text), at_most=0.05)


def build_service(scratch: Path, rounds: int) -> Command:
    program = scratch / f"rounds-{rounds}" / "service"
    program.parent.mkdir(exist_ok=True)
    source = ROOT / "tests" / "workloads" / "service.c"
    measure(["gcc", "-O2", "-g", f"-DCHECKSUM_ROUNDS={rounds}", source, "-o", program])
    return [program, "batch", "4000"]


def record_all(scratch: Path) -> dict[str, list[Path]]:
    """Takes turns between the programs, so that each one's runs are spread over time."""
    programs: dict[str, Command] = {
        "service": build_service(scratch, 10),
        "planted": build_service(scratch, 16),
        "sqlite3": ["sqlite3", ":memory:", SQL],
        "python3": [sys.executable, "-c", PYTHON],
        "xz": ["xz", "-1", "-c", "-T1", sys.executable],
    }
    recordings: dict[str, list[Path]] = {name: [] for name in programs}
    for turn, (name, command) in itertools.product(range(RUNS), programs.items()):
        recordings[name].append(scratch / f"{name}-{turn}.pilot")
        flags: Command = ["-F", str(HERTZ), "-o", recordings[name][-1]]
        measure([PILOTLIGHT, "record", *flags, "--", *command], keep_output=False)
    return recordings


def trips(base: list[Path], new: list[Path], *flags: str) -> bool:
    command: Command = [PILOTLIGHT, "diff", *base, "--vs", *new, "--fail-above", "1%", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    return done.returncode == 3


def report_repeats(
    report: Report, draws: list[tuple[list[Path], list[Path]]], **target: float
) -> None:
    """Each draw is five runs of the base and five new ones, in random order."""
    for runs, scale in itertools.product((3, 5), ("typical", "none")):
        tripped = (trips(base[:runs], new[:runs], "--scale", scale) for base, new in draws)
        name = f"  with {runs} runs a side and --scale {scale}"
        report.figure(name, statistics.mean(tripped), "", **target)


def gates(report: Report, recordings: dict[str, list[Path]]) -> None:
    chance = random.Random(1)
    planted = recordings.pop("planted")
    for name, runs in recordings.items():
        single = [trips([base], [new]) for base, new in itertools.permutations(runs, 2)]
        report.figure(f"gate trips: {name}, same build", sum(single) / len(single), at_most=0.05)
        tens = [chance.sample(runs, 10) for _ in range(DRAWS)]
        report_repeats(report, [(ten[:5], ten[5:]) for ten in tens], at_most=0.05)

    good = recordings["service"]
    single = [trips([base], [new]) for base, new in itertools.product(good, planted)]
    report.figure("gate trips: service, one function 60% slower", sum(single) / len(single))
    draws = [(chance.sample(good, 5), chance.sample(planted, 5)) for _ in range(DRAWS)]
    report_repeats(report, draws, at_least=0.95)


def run(report: Report, scratch: Path) -> None:
    simulations(report)
    gates(report, record_all(scratch))
