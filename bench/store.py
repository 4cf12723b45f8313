"""The embedded store: its size, its ingest, its flame graphs, and a server for 1,000 agents."""

import os
import re
import subprocess
import time
from pathlib import Path

from bench.harness import BUILD, PILOTLIGHT, Report, measure

MB = 1e6
HOSTS = 100


def step(name: str, place: Path | str, number: int) -> dict[str, float]:
    done = measure([BUILD / "bench/store_bench", name, place, str(number)])
    figures = {key: float(value) for key, value in map(str.split, done.stdout.splitlines())}
    return figures | {"wall_seconds": done.wall_seconds, "peak_bytes": done.peak_bytes}


def flame_graph(store: Path, last_hours: int) -> dict[str, float]:
    runs = [step("flame-graph", store, last_hours) for _ in range(5)]
    return sorted(runs, key=lambda figures: figures["wall_seconds"])[2]


def windows(report: Report, scratch: Path, hours: int) -> Path:
    directory = scratch / f"{hours}h"
    directory.mkdir()
    found = step("windows", directory, hours)
    disk = found["disk_bytes"]
    report.figure(
        f"{hours} h of windows: on disk, a sample", disk / found["samples"], "B", at_most=4
    )
    report.figure("  gzipped pprof over that", found["gzip_bytes"] / disk, "x", at_least=5)
    rate = found["plain_bytes"] / found["cpu_seconds"] / MB
    report.figure("  durable ingest of pprof with rollups, a core", rate, "MB/s", at_least=40)
    report.figure("  CPU a window", found["cpu_seconds"] / hours / 360 * 1e3, "ms")
    report.figure("  peak memory", found["peak_bytes"] / MB, "MB")
    return directory


def against_pprof(report: Report, hour: Path) -> None:
    ours = flame_graph(hour / "store", 0)["wall_seconds"]
    theirs = measure(["go", "tool", "pprof", "-top", *sorted(hour.glob("*.pb.gz"))])
    report.figure("flame graph of 1 h of one series", ours * 1e3, "ms")
    report.figure("  go tool pprof over that", theirs.wall_seconds / ours, "x", at_least=20)


def captured(report: Report, scratch: Path) -> None:
    path = scratch / "captured.pilot"
    found = step("captured", path, 10)
    dictionary = int(measure(["sqlite3", path, "SELECT sum(length(data)) FROM instalments"]).stdout)
    size = (path.stat().st_size - dictionary) / found["samples"]
    report.figure("a captured sample with its time, dictionary aside", size, "B", at_most=4)
    report.figure("  CPU to write it", found["cpu_seconds"] / found["samples"] * 1e6, "µs")


def month(report: Report, store: Path, hosts: int) -> None:
    steps = ("earlier-days", "last-hour", "this-hour")
    peak = max(step(name, store, hosts)["peak_bytes"] for name in steps)
    report.figure(f"30 days of {hosts} series: peak memory to fill and roll up", peak / MB, "MB")
    month_queries(report, store, hosts)


def month_queries(report: Report, store: Path, hosts: int) -> None:
    hour, days = flame_graph(store, 1), flame_graph(store, 30 * 24)
    report.figure("  flame graph of the last hour", hour["wall_seconds"] * 1e3, "ms")
    report.figure("  of 30 days", days["wall_seconds"] * 1e3, "ms")
    report.figure("  of which the store's part", days["merge_seconds"] * 1e3, "ms")
    ratio = days["wall_seconds"] / hour["wall_seconds"]
    report.figure("  30 days over one hour", ratio, "x", at_most=5 if hosts == HOSTS else None)
    report.figure("  peak memory of that query", days["peak_bytes"] / MB, "MB")


def agents(report: Report, scratch: Path, count: int = 1000) -> None:
    log = scratch / "serve.log"
    command = [str(PILOTLIGHT), "serve", "--data", f"{scratch}/fleet", "--listen", "127.0.0.1:0"]
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as server:
        try:
            while not (url := re.search(r"listening on (\S+)\n", log.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.05)
            step("agents", url[1], count)
            status = Path(f"/proc/{server.pid}/status").read_text()
            ticks = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        finally:
            server.terminate()
    peak = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024
    seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    report.figure(f"{count} agents of 50 services: the server's peak", peak / MB, "MB", at_most=512)
    report.figure("  its CPU a batch", seconds / (2 * count) * 1e3, "ms")


def run(report: Report, scratch: Path) -> None:
    against_pprof(report, windows(report, scratch, 1))
    captured(report, scratch)
    for hosts in (HOSTS // 10, HOSTS):
        month(report, scratch / f"month-{hosts}", hosts)
    agents(report, scratch)
