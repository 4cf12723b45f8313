"""The embedded store: its size, its ingest, its queries, and a server for 1,000 agents."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from bench.harness import BUILD, PILOTLIGHT, Measured, Report, measure

MB = 1e6
HOSTS = 100


def step(name: str, place: Path | str, number: int) -> dict[str, float]:
    done = measure([BUILD / "bench/store_bench", name, place, str(number)])
    figures = {key: float(value) for key, value in map(str.split, done.stdout.splitlines())}
    return figures | {"process_seconds": done.cpu_seconds, "peak_bytes": done.peak_bytes}


def command(*arguments: str | Path) -> Measured:
    """The median of three runs, by CPU time."""
    runs = [measure([PILOTLIGHT, *arguments]) for _ in range(3)]
    return sorted(runs, key=lambda done: done.cpu_seconds)[1]


def flame_graph(store: Path, last_hours: int) -> dict[str, float]:
    runs = [step("flame-graph", store, last_hours) for _ in range(5)]
    return sorted(runs, key=lambda figures: figures["process_seconds"])[2]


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


def against_pprof(report: Report, hour: Path, stacks: str) -> None:
    ours = flame_graph(hour / "store", 0)["process_seconds"]
    theirs = measure(["go", "tool", "pprof", "-top", *sorted(hour.glob("*.window"))])
    report.figure(f"flame graph of 1 h of one series, {stacks}", ours * 1e3, "ms")
    report.figure("  go tool pprof over that", theirs.cpu_seconds / ours, "x", at_least=40)


def real_windows(scratch: Path) -> Path:
    """Go ships a profile of its own compiler."""
    directory = scratch / "real"
    directory.mkdir()
    root = Path(measure(["go", "env", "GOROOT"]).stdout.strip())
    shutil.copy(root / "src/cmd/compile/default.pgo", directory / "real.pb.gz")
    step("real-windows", directory, 1)
    return directory


def services(report: Report, store: Path, count: int = 200) -> None:
    step("services", store, count)
    top = command("top", store)
    report.figure(f"top of {count} services of 5,000 stacks", top.cpu_seconds, "s", at_most=2)
    report.figure("  peak memory", top.peak_bytes / MB, "MB", at_most=128)
    by_service = command("top", store, "--by", "label:service_name")
    report.figure("  by service", by_service.cpu_seconds, "s", at_most=0.3)


def churn(report: Report, scratch: Path) -> None:
    one_service = {}
    for count in (20, 200):
        store = scratch / f"churn-{count}"
        step("churn", store, count)
        one_service[count] = command(
            "top", store, "--where", "service_name='service-7'"
        ).cpu_seconds
    report.figure("a new pod every 10 min for 7 days: top of one service", one_service[200], "s")
    ratio = one_service[200] / one_service[20]
    report.figure("  among 200 services over among 20", ratio, "x", at_most=2)
    for name, target in (("history", 0.2), ("findings", 2)):
        report.figure(f"  {name} of all 200", command(name, store).cpu_seconds, "s", at_most=target)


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
    report.figure("  flame graph of the last hour", hour["process_seconds"] * 1e3, "ms")
    report.figure("  of 30 days", days["process_seconds"] * 1e3, "ms", at_most=200)
    report.figure("  of which the store's part", days["merge_seconds"] * 1e3, "ms")
    ratio = days["process_seconds"] / hour["process_seconds"]
    report.figure("  30 days over one hour", ratio, "x", at_most=5 if hosts == HOSTS else None)
    report.figure("  peak memory of that query", days["peak_bytes"] / MB, "MB")


def agents(report: Report, scratch: Path, count: int = 1000) -> None:
    log = scratch / "serve.log"
    serve = [str(PILOTLIGHT), "serve", "--data", f"{scratch}/fleet", "--listen", "127.0.0.1:0"]
    with log.open("w") as errors, subprocess.Popen(serve, stderr=errors) as server:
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
    against_pprof(report, windows(report, scratch, 1), "simulated")
    against_pprof(report, real_windows(scratch), "real stacks")
    services(report, scratch / "services")
    churn(report, scratch)
    captured(report, scratch)
    for hosts in (HOSTS // 10, HOSTS):
        month(report, scratch / f"month-{hosts}", hosts)
    agents(report, scratch)
