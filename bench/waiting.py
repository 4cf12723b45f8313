"""What following every wait costs programs that switch all the time, beside perf and offcputime."""

import contextlib
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.harness import PILOTLIGHT, ROOT, Command, Report, measure

PING_PONG_ROUNDS = 5
REDIS_ROUNDS = 15
ONE_CPU = ["taskset", "-c", "0"]


@contextlib.contextmanager
def started(command: Command) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def figure_in(output: str, pattern: str) -> float:
    found = re.search(pattern, output)
    assert found, output
    return float(found[1])


def round_trip(profiler: Command, program: Path) -> float:
    """On one CPU, where a round trip is two switches and little else."""
    output = measure([*profiler, *ONE_CPU, program, "ping_pong", "1"]).stdout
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


def ping_pong(report: Report, scratch: Path) -> None:
    program = scratch / "waits"
    source = ROOT / "tests" / "workloads" / "waits.cc"
    subprocess.run(["g++", "-O2", "-std=c++20", "-pthread", source, "-o", program], check=True)
    ours: Command = [PILOTLIGHT, "record", "-t", "all", "-o", scratch / "r.pilot", "--"]
    perf: Command = ["perf", "record", "-N", "-e", "cs", "-c", "1", "-g", "-o", scratch / "p", "--"]
    peers: dict[str, Callable[[], float | None]] = {
        "pilotlight record -t all": lambda: round_trip(ours, program),
        "perf record -e cs -g": lambda: round_trip(perf, program),
        "offcputime": lambda: round_trip_under_offcputime(program),
    }
    ratios: dict[str, list[float]] = {name: [] for name in peers}
    for _ in range(PING_PONG_ROUNDS):
        alone = round_trip([], program)
        for name, under in peers.items():
            if nanos := under():
                ratios[name].append(nanos / alone)
    report.figure("ping-pong's round trip, alone", alone, "ns")
    for name, each in ratios.items():
        if not each:
            print(f"  {name} cannot run on this kernel")
            continue
        target = 1.12 if name.startswith("pilotlight") else None
        report.figure(f"ping-pong's slowdown under {name}", statistics.median(each), at_most=target)


def redis(report: Report, scratch: Path) -> None:
    socket = scratch / "redis.sock"

    def throughput() -> float:
        load: Command = ["redis-benchmark", "-s", socket, "-t", "get", "-n", "100000", "--csv"]
        return figure_in(measure(load).stdout, r'"GET","([\d.]+)"')

    def profiled(server: int) -> float:
        record: Command = [PILOTLIGHT, "record", "-t", "all", "--overhead-budget", "1%"]
        with started([*record, "-p", str(server), "-o", scratch / "r.pilot"]):
            time.sleep(1)
            return throughput()

    with started(["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]) as server:
        time.sleep(0.5)
        losses = [100 * (1 - profiled(server.pid) / throughput()) for _ in range(REDIS_ROUNDS)]
    report.figure("Redis's loss of throughput", statistics.mean(losses), "%", at_most=2)
    margin = 2.14 * statistics.stdev(losses) / REDIS_ROUNDS**0.5  # Student's t for 15 pairs.
    report.figure("its 95% margin, over interleaved runs", margin, "%")


def run(report: Report, scratch: Path) -> None:
    ping_pong(report, scratch)
    redis(report, scratch)
