"""What all types cost Redis, which does little but switch, under redis-benchmark."""

import socket
import statistics
import time
from pathlib import Path

from bench.harness import PILOTLIGHT, Command, Report
from bench.waiting import ONE_CPU, figure_in, started

ROUNDS = 30
SETTLING_SECONDS = 4  # Loading BPF programs takes a second of one of these two busy CPUs.
WINDOW_SECONDS = 0.5
OTHER_CPU = ["taskset", "-c", "1"]


def commands_per_second(server: socket.socket) -> float:
    def count() -> tuple[float, float]:
        server.sendall(b"INFO stats\r\n")
        done = figure_in(server.recv(65536).decode(), r"total_commands_processed:(\d+)")
        return done, time.monotonic()

    before, began = count()
    time.sleep(WINDOW_SECONDS)
    after, ended = count()
    return (after - before) / (ended - began)


def run(report: Report, scratch: Path) -> None:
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
            for _ in range(ROUNDS):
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
    margin = 2.05 * statistics.stdev(losses) / ROUNDS**0.5  # Student's t for 30 pairs.
    report.figure("its 95% margin, over interleaved runs", margin, "%")
