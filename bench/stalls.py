"""Whether default `up` sees stalls and steady waits at 1,000 to 100,000 switches a second.

The truth is the program's own clock, and for the run queue the kernel's account.
"""

import subprocess
from pathlib import Path

from bench import crowd
from bench.harness import Report
from bench.waiting import build_workload, own_timings

RATES = (1_000, 10_000, 100_000)
DELAY_SECONDS = 8
SECONDS = 26
LONG = '{long_wait=~"start|continued"}'


def percent_off(found: float, truth: float) -> float:
    return abs(found / truth - 1) * 100


def measure_rate(report: Report, scratch: Path, program: Path, rate: int) -> None:
    command = [str(program), str(rate), str(DELAY_SECONDS), str(SECONDS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as workload:
        up = crowd.start_up("", scratch, [])
        own = own_timings(workload.communicate()[0])
    crowd.stop(up)
    print(f"  {rate:,} switches a second")

    waited = crowd.by_label(scratch, "thread", "-t", "lock", "--where", LONG)
    holding = ("-t", "lock_blame", "--focus", "HoldForLong", "--where", LONG)
    blamed = crowd.by_label(scratch, "thread", *holding)
    stalls = {name: nanos for name, nanos in own.items() if name.startswith("stalled-")}
    off = [percent_off(waited.get(name, 0), nanos) for name, nanos in stalls.items()]
    blame_off = [
        percent_off(blamed.get(name.replace("stalled", "holder"), 0), nanos)
        for name, nanos in stalls.items()
    ]
    report.figure(f"  the worst of {len(stalls)} stalls is off by", max(off), "%", at_most=15)
    report.figure("  the worst blame of their holders", max(blame_off), "%", at_most=15)

    steady = crowd.total(scratch, "-t", "lock", "--focus", "WaitBriefly")
    report.figure("  steady waits", percent_off(steady, own["WaitBriefly"]), "%", at_most=5)
    queued = crowd.total(scratch, "-t", "runqueue", "--where", '{thread="queued"}')
    report.figure("  the run queue", percent_off(queued, own["queued"]), "%", at_most=5)

    # The rate falls only after a minute over the budget, so that must not be passed either.
    report.figure("  time at a lower rate", crowd.total(scratch, "-t", "__thinned_time"), "ns", 0)
    window = ("--from", f"+{DELAY_SECONDS + 5}s")
    overhead, machine = (
        crowd.total(scratch, "-t", name, *window) for name in ("__overhead", "__machine_time")
    )
    report.figure("  stored overhead", 100 * overhead / machine, "%", at_most=0.95)


def run_in_namespace(report: Report, scratch: Path) -> None:
    program = build_workload(scratch, "stalls.cc")
    for rate in RATES:
        measure_rate(report, scratch, program, rate)
        (scratch / "data").rename(scratch / f"data-{rate}")


def run(report: Report, scratch: Path) -> None:
    crowd.run_module_in_namespace(__name__, report, scratch)


if __name__ == "__main__":
    crowd.main_in_namespace(run_in_namespace)
