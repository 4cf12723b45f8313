"""How much of the blame for a lock its real holder gets, with 1, 3 and 8 waiters.

Each program runs by itself under `record`, which follows every switch, and then all run together
under default `up`, which has too many switches to follow.
"""

import json
import subprocess
from pathlib import Path

from bench import crowd
from bench.harness import PILOTLIGHT, Command, Report, measure
from bench.waiting import build_workload

WAITERS = (1, 3, 8)
RECORDED_SECONDS = 1.5
TOGETHER_SECONDS = 25

# The program, its kind of lock, and the holding function where the binary has names.
CASES = {
    "pthread mutex": ("holders.cc", "mutex", "SlowHold"),
    "std::lock_guard": ("holders.cc", "guard", "SlowGuard"),
    "readers behind a writer": ("holders.cc", "write_read", "SlowWrite"),
    "writers behind a writer": ("holders.cc", "write_write", "SlowWrite"),
    "writers behind a reader": ("holders.cc", "read_write", "SlowRead"),
    "stripped Rust, Mutex": ("holders.rs", "mutex", ""),
    "stripped Rust, readers": ("holders.rs", "write_read", ""),
    "stripped Rust, writers": ("holders.rs", "read_write", ""),
}


def holders_percent(source: Path, function: str, selector: str = 'host!=""') -> float:
    def blame(*flags: str) -> float:
        top: Command = [PILOTLIGHT, "top", source, "-t", "lock_blame", "--json", *flags]
        return float(json.loads(measure(top).stdout)["total"])

    focus = ("--focus", function) if function else ()
    held = blame("--where", f'{{{selector}, thread="holder"}}', *focus)
    return 100 * held / max(blame("--where", f"{{{selector}}}"), 1)


def run_in_namespace(report: Report, scratch: Path) -> None:
    programs = {source: build_workload(scratch, source) for source in ("holders.cc", "holders.rs")}
    recording = scratch / "r.pilot"
    record: Command = [PILOTLIGHT, "record", "-t", "all", "-o", recording, "--"]
    for name, (source, kind, function) in CASES.items():
        percents = []
        for waiters in WAITERS:
            measure([*record, programs[source], kind, str(RECORDED_SECONDS), str(waiters)])
            percents.append(holders_percent(recording, function))
        report.figure(f"record: {name}, the least", min(percents), "%", at_least=90)

    running = {
        (name, waiters): subprocess.Popen(
            [programs[source], kind, str(TOGETHER_SECONDS), str(waiters)], stdout=subprocess.DEVNULL
        )
        for name, (source, kind, _) in CASES.items()
        for waiters in WAITERS
    }
    up = crowd.start_up("", scratch, [])
    for process in running.values():
        process.wait()
    crowd.stop(up)
    for name, (_, _, function) in CASES.items():
        least = min(
            holders_percent(scratch / "data", function, f'pid="{running[name, waiters].pid}"')
            for waiters in WAITERS
        )
        report.figure(f"up: {name}, the least", least, "%", at_least=90)


def run(report: Report, scratch: Path) -> None:
    crowd.run_module_in_namespace(__name__, report, scratch)


if __name__ == "__main__":
    crowd.main_in_namespace(run_in_namespace)
