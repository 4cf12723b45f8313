"""What sampling a JVM's allocations costs it under `up`, and how right the bytes are.

A slowdown of 1% is below the noise of timing two runs. So the cost of a hit is measured where hits
are very frequent, and multiplied by the hits of a program that allocates as fast as it can.
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import crowd
from bench.footprint import Up, by_bpf_object, cpu_seconds, timing_bpf_programs
from bench.harness import PILOTLIGHT, ROOT, Report, measure

FUNCTIONS = 4
MEBIBYTES = 240_000
WARM_UP_SECONDS = 8
SMALL_TLABS = ("-XX:+UseSerialGC", "-Xmn4m", "-XX:TLABSize=8k", "-XX:-ResizeTLAB")

Process = subprocess.Popen[str]


@contextmanager
def running(*command: str | Path | int) -> Iterator[Process]:
    words = [str(word) for word in command]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=nowhere, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def profiled(jvm: Process, data: Path) -> Iterator[Up]:
    flags = ("-t", "alloc,live_heap", "--data", data, "--listen", "127.0.0.1:0")
    with running(PILOTLIGHT, "up", "-p", jvm.pid, *flags) as up:
        time.sleep(WARM_UP_SECONDS)
        yield Up(up.pid)


def allocate(jvm: Process) -> dict[str, float]:
    """Lets it run, and returns its own count of each function's bytes."""
    assert jvm.stdin and jvm.stdout
    print(file=jvm.stdin, flush=True)
    lines = [jvm.stdout.readline().split() for _ in range(FUNCTIONS)]
    return {f"Allocating.{function}": float(count) for function, count in lines}


def hits(up: Up) -> float:
    return sum(by_bpf_object(up.capture, "prog", "run_cnt").values())


def seconds_per_hit(scratch: Path) -> float:
    """Its first second is watched throughout, since until then it has not allocated."""
    program = ("java", "-cp", scratch, *SMALL_TLABS, "Allocating", 1, 4000, 0)

    def system_seconds(jvm: Process) -> float:
        return int(Path(f"/proc/{jvm.pid}/stat").read_text().rsplit(")")[1].split()[12]) / 100

    with running(*program) as jvm, profiled(jvm, scratch / "flood") as up, timing_bpf_programs():
        before = system_seconds(jvm)
        allocate(jvm)
        return (system_seconds(jvm) - before - up.cpu_seconds()["BPF programs"]) / hits(up)


def run(report: Report, scratch: Path) -> None:
    measure(["javac", "-d", scratch, ROOT / "tests/workloads/hotspot/Allocating.java"])
    hit_seconds = seconds_per_hit(scratch)
    report.figure("the trap of a hit, at most", hit_seconds * 1e6, "µs")

    program = ("java", "-cp", scratch, "Allocating", 1, MEBIBYTES, 0)
    with running(*program) as jvm, profiled(jvm, scratch / "data") as up, timing_bpf_programs():
        began, before, jvm_before = time.monotonic(), up.cpu_seconds(), cpu_seconds(jvm.pid)
        own = allocate(jvm)
        seconds, jvm_seconds = time.monotonic() - began, cpu_seconds(jvm.pid) - jvm_before
        spent = {part: after - before[part] for part, after in up.cpu_seconds().items()}
        spent["traps"] = hits(up) * hit_seconds
        report.figure("allocated", sum(own.values()) / seconds / 2**20, "MiB/s")
        report.figure("hits a second", hits(up) / seconds)
    slowdown = (spent["traps"] + spent["BPF programs"]) / jvm_seconds
    report.figure("slowdown of the program", 100 * slowdown, "%", at_most=1)
    machine_seconds = seconds * (os.cpu_count() or 1)
    percents = {part: 100 * each / machine_seconds for part, each in spent.items()}
    crowd.report_share(report, "share of the machine", percents, at_most=0.2)

    top = measure([PILOTLIGHT, "top", scratch / "data", "-t", "alloc", "--json", "-n", "0"])
    found = {row["name"]: row["self"] for row in json.loads(top.stdout)["rows"]}
    for function, count in own.items():
        ratio = found.get(function, 0) / count
        report.figure(f"bytes of {function}, of its own count", ratio, at_least=0.85, at_most=1.15)
