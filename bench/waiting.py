"""What following every wait costs programs that switch all the time, beside perf and offcputime."""

import contextlib
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.harness import PILOTLIGHT, ROOT, Command, Report, measure

PING_PONG_ROUNDS = 9
REDIS_ROUNDS = 30
SETTLING_SECONDS = 3  # For loading BPF programs and reading the kernel's names.
WINDOW_SECONDS = 0.5
ONE_CPU = ["taskset", "-c", "0"]
OTHER_CPU = ["taskset", "-c", "1"]


@contextlib.contextmanager
def started(command: Command) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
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


def build_waits(scratch: Path) -> Path:
    program = scratch / "waits"
    source = ROOT / "tests" / "workloads" / "waits.cc"
    subprocess.run(["g++", "-O2", "-std=c++20", "-pthread", source, "-o", program], check=True)
    return program


def ping_pong(report: Report, scratch: Path) -> None:
    program = build_waits(scratch)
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


def commands_per_second(server: socket.socket) -> float:
    def count() -> tuple[float, float]:
        server.sendall(b"INFO stats\r\n")
        done = figure_in(server.recv(65536).decode(), r"total_commands_processed:(\d+)")
        return done, time.monotonic()

    before, began = count()
    time.sleep(WINDOW_SECONDS)
    after, ended = count()
    return (after - before) / (ended - began)


def redis(report: Report, scratch: Path) -> None:
    """The machine's speed drifts, so the load never stops and the halves of a pair lie close."""
    path = scratch / "redis.sock"
    serve: Command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
    load: Command = ["redis-benchmark", "-s", path, "-t", "get", "-n", "100000000", "-l"]
    record: Command = [PILOTLIGHT, "record", "-t", "all", "--overhead-budget", "1%"]
    losses = []
    with started([*ONE_CPU, *serve]) as server, socket.socket(socket.AF_UNIX) as connection:
        time.sleep(0.5)
        connection.connect(str(path))
        with started([*OTHER_CPU, *load]):
            for _ in range(REDIS_ROUNDS):
                with started([*record, "-p", str(server.pid), "-o", scratch / "r.pilot"]) as ours:
                    time.sleep(SETTLING_SECONDS)
                    profiled = commands_per_second(connection)
                    if ours.poll() is not None:
                        raise RuntimeError("the profiler ended early, so nothing was measured")
                time.sleep(0.1)  # The kernel frees the programs.
                alone = commands_per_second(connection)
                losses.append(100 * (1 - profiled / alone))
    report.figure("Redis's requests a second, alone", alone)
    report.figure("Redis's loss of throughput", statistics.mean(losses), "%", at_most=2)
    margin = 2.05 * statistics.stdev(losses) / REDIS_ROUNDS**0.5  # Student's t for 30 pairs.
    report.figure("its 95% margin, over interleaved runs", margin, "%")


def run(report: Report, scratch: Path) -> None:
    ping_pong(report, scratch)
    redis(report, scratch)
