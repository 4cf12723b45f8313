"""The pause that one CPU sample causes under `agent`, with all types and its budget, beside perf.

The agent samples less only after a minute over its budget, so each round starts a new one.
"""

import re
import statistics
from pathlib import Path

from bench import crowd
from bench.cpu_sampling import FREQUENCY, build_pause, pause_micros
from bench.harness import PILOTLIGHT, Command, Report
from bench.waiting import started

ROUNDS = 9
WARM_UP_SECONDS = 4  # For the agent to start, and to load the program's unwind table.


def run_in_namespace(report: Report, scratch: Path) -> None:
    plain = build_pause(scratch, "-fomit-frame-pointer")
    framed = build_pause(scratch, "-fno-omit-frame-pointer")
    perf: Command = ["perf", "record", "-N", "-e", "cpu-clock", "-F", FREQUENCY, "-g"]
    serve: Command = [PILOTLIGHT, "serve", "--data", scratch / "data", "--listen", "127.0.0.1:0"]
    ours, theirs = [], []
    with started(serve, read_errors=True) as server:
        assert server.stderr
        urls = (re.search(rb"listening on (\S+)", line) for line in server.stderr)
        url = next(found[1].decode() for found in urls if found)
        places: Command = ["--spool", scratch / "spool", "--cache-dir", scratch / "cache"]
        for _ in range(ROUNDS):
            with started([PILOTLIGHT, "agent", "-F", FREQUENCY, "--server", url, *places]) as agent:
                ours.append(pause_micros([], plain, WARM_UP_SECONDS))
                if agent.poll() is not None:
                    raise RuntimeError("the agent ended early, so nothing was measured")
            theirs.append(pause_micros([*perf, "-o", scratch / "perf.data", "--"], framed))
    report.figure("pause, pilotlight agent", statistics.median(ours), "µs")
    report.figure("pause, perf record -g, with frame pointers", statistics.median(theirs), "µs")
    ratio = statistics.median(our / their for our, their in zip(ours, theirs))
    report.figure("the agent's pause over perf's", ratio, at_most=0.85)


def run(report: Report, scratch: Path) -> None:
    crowd.run_module_in_namespace(__name__, report, scratch)


if __name__ == "__main__":
    crowd.main_in_namespace(run_in_namespace)
