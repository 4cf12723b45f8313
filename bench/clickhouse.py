"""ClickHouse beside the embedded store: size, ingest, rollups and queries."""

import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from bench.harness import BUILD, ROOT, Report, measure


class Embedded:
    def __init__(self, directory: Path) -> None:
        self.place = str(directory)

    def step(self, name: str) -> tuple[float, str]:
        """The CPU time that it took, and what it printed."""
        done = measure([BUILD / "bench/clickhouse_bench", name, self.place])
        return done.cpu_seconds, done.stdout

    def disk_bytes(self) -> int:
        return sum(file.stat().st_size for file in Path(self.place).iterdir())


class ClickHouse(Embedded):
    def __init__(self, url: str, pid: int) -> None:
        self.place, self._pid = url, pid

    def _sql(self, statement: str) -> int:
        with urllib.request.urlopen(self.place, statement.encode()) as answer:
            return int(answer.read())

    def _cpu_seconds(self) -> float:
        """Once its merges and deletions are done, which are part of the cost."""
        busy = "(SELECT count() FROM system.merges)"
        while self._sql(f"SELECT {busy} + countIf(NOT is_done) FROM system.mutations"):
            time.sleep(0.5)
        ticks = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def step(self, name: str) -> tuple[float, str]:
        before = self._cpu_seconds()
        ours, printed = super().step(name)
        return ours + self._cpu_seconds() - before, printed

    def disk_bytes(self) -> int:
        return self._sql("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")


def figures(store: Embedded) -> dict[tuple[str, str], float]:
    found = {}
    seconds, printed = store.step("yesterday")
    samples = int(printed)
    found["CPU to store a sample", "µs"] = seconds / samples * 1e6
    found["CPU to roll it up", "µs"] = store.step("compact")[0] / samples * 1e6
    found["disk a sample, with rollups", "B"] = store.disk_bytes() / samples
    store.step("expire")
    found["disk a sample, past the raw retention", "B"] = store.disk_bytes() / samples

    for name in ("earlier-days", "last-hour", "compact", "this-hour"):
        store.step(name)

    def median(name: str) -> float:
        return sorted(store.step(name)[0] for _ in range(5))[2]

    opening = median("open")
    for name, what in (
        ("hour", "flame graph of an hour, half of it rolled up"),
        ("month", "flame graph of 30 days"),
        ("history", "history of 30 days"),
        ("labels", "labels of 30 days"),
    ):
        found[f"CPU for the {what}", "ms"] = (median(name) - opening) * 1e3
    return found


def run(report: Report, scratch: Path) -> None:
    embedded = figures(Embedded(scratch / "embedded"))
    start = [sys.executable, "-m", "support.clickhouse", str(scratch)]
    with subprocess.Popen(
        start, cwd=ROOT / "tests", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as node:
        assert node.stdout
        url, pid = node.stdout.readline().decode().split()
        ours = figures(ClickHouse(url, int(pid)))
    for (name, unit), value in ours.items():
        report.figure(name, value, unit)
        report.figure("  in the embedded store", embedded[name, unit], unit)
