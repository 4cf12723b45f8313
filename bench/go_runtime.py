"""What reading a Go program's goroutines and heap costs under `up`, and how right it is."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.footprint import Up
from bench.harness import PILOTLIGHT, ROOT, Report, measure

WARM_UP_SECONDS = 12
SECONDS = 60
POLLED = "cpu,tasks,alloc,heap,live_heap"
CALLS = ("callPlain", "callSecure", "callHttp2", "queryDatabase")


class Profiled:
    """tests/workloads/goroutines, and an `up` that is started after it."""

    def __init__(self, stack: contextlib.ExitStack, binary: Path, arguments: str, types: str):
        self.program = stack.enter_context(started([binary, *arguments.split()]))
        self.facts = self.read_until("ready\n")
        self.data = binary.parent / f"data{self.program.pid}"
        places = ["--data", self.data, "--cache-dir", binary.parent / "cache"]
        flags = ["-p", self.program.pid, "-t", types, "--listen", "127.0.0.1:0", *places]
        self.pid = stack.enter_context(started([PILOTLIGHT, "up", *flags])).pid

    def read_until(self, last: str) -> dict[str, str]:
        assert self.program.stdout
        pairs = map(str.split, iter(self.program.stdout.readline, last))
        return {name: value for name, value in pairs}

    def totals(self) -> dict[str, float]:
        """What the program has counted, and the profiler's CPU time as "cost"."""
        print(file=self.program.stdin, flush=True)
        counted = {name: float(value) for name, value in self.read_until("\n").items()}
        return counted | {"cost": sum(Up(self.pid).cpu_seconds().values())}

    def total(self, began: float, *flags: str) -> float:
        window = ["--from", f"{began:.0f}", "--to", f"{began + SECONDS:.0f}"]
        answer = measure([PILOTLIGHT, "top", self.data, "--json", *window, *flags]).stdout
        return float(json.loads(answer)["total"])


@contextlib.contextmanager
def started(command: list[object]) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def measure_cost_and_accuracy(report: Report, binary: Path) -> None:
    with contextlib.ExitStack() as stack:
        plain, few, many, service, locks, heap = runs = [
            Profiled(stack, binary, "service 1000", "cpu"),
            Profiled(stack, binary, "service 1000", POLLED),
            Profiled(stack, binary, "service 100000", POLLED),
            Profiled(stack, binary, "service 1000", "all"),
            Profiled(stack, binary, "locks", "all"),
            Profiled(stack, binary, "heap", "all"),
        ]
        time.sleep(WARM_UP_SECONDS)
        began, before = time.time(), [each.totals() for each in runs]
        time.sleep(SECONDS)
        own = {
            each: {name: value - start.get(name, 0) for name, value in each.totals().items()}
            for each, start in zip(runs, before)
        }
        time.sleep(1)

    def added(run: Profiled) -> float:
        return 100 * (own[run]["cost"] - own[plain]["cost"]) / SECONDS / (os.cpu_count() or 1)

    report.figure("added to cpu by polls, with 1,000 goroutines", added(few), "%", at_most=0.1)
    report.figure("  with 100,000", added(many), "%", at_most=0.1)
    report.figure("added by all types, threads' waits too", added(service), "%")
    report.figure("  with seven contended mutexes", added(locks), "%")
    counted = many.total(began, "-t", "tasks", "--focus", "parkForever")
    report.figure("100,000 goroutines, over their number", counted / 1e5, "", 1.05, 0.95)
    for call in CALLS:
        where = f'{{peer="{service.facts[call]}"}}'
        waited = service.total(began, "-t", "offcpu", "--where", where, "--focus", call)
        report.figure(
            f"{call}'s wait, over its own clock", waited / own[service][call], "", 1.1, 0.9
        )
    for holder, address in locks.facts.items():
        blame = ("-t", "lock_blame", "--where", f'{{lock="{address}"}}')
        name = "unknown holder" if holder == "holdByProxy" else holder
        share = locks.total(began, *blame, "--focus", name) / locks.total(began, *blame)
        report.figure(f"blame on {name}", 100 * share, "%", at_least=90)
    for name in ("churnSmall", "churnLarge"):
        ratio = heap.total(began, "-t", "alloc", "--focus", name) / own[heap][name]
        report.figure(f"{name}'s bytes, over its own count", ratio, "", 1.15, 0.85)


def measure_slowdown(report: Report, binary: Path) -> None:
    with contextlib.ExitStack() as stack:
        run = Profiled(stack, binary, "churn 1000", POLLED.removeprefix("cpu,"))

        def speed(how: signal.Signals) -> float:
            os.kill(run.pid, how)
            began, before = time.monotonic(), run.totals()["churnSmall"]
            time.sleep(0.5)
            return (run.totals()["churnSmall"] - before) / (time.monotonic() - began)

        time.sleep(2)
        ratios = [speed(signal.SIGSTOP) / speed(signal.SIGCONT) for _ in range(30)]
    report.figure("slowdown of a loop that allocates", statistics.median(ratios), "x", at_most=1.01)


def run(report: Report, scratch: Path) -> None:
    binary = scratch / "goroutines"
    source = ROOT / "tests" / "workloads" / "goroutines"
    measure(["go", "build", "-C", source, "-buildvcs=false", "-ldflags=-s -w", "-o", binary])
    measure_cost_and_accuracy(report, binary)
    measure_slowdown(report, binary)
