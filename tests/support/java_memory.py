"""Checks of a JVM's allocations and heap, on any JDK."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
from pathlib import Path

import pytest

from support.capture import amount, by_label, own_timings, running, share
from support.cli import PILOTLIGHT, pilotlight, pilotlight_json, wait_for
from support.java import THREAD_START, java, stacks_of
from support.machine import require

MIB = 1 << 20
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
CLASSES = {
    "orders": "Allocating$Order",
    "buffers": "byte[]",
    "tables": "long[]",
    "images": "int[]",
}


class Hook:
    """The first byte of the function that a JVM calls for each new TLAB."""

    def __init__(self, jdk, pid):
        symbols = subprocess.check_output(["nm", jdk / "lib/server/libjvm.so"], text=True)
        offset = re.search(r"^(\w+) t \w+send_allocation_in_new_tlab\w+$", symbols, re.M)[1]
        maps = Path(f"/proc/{pid}/maps")
        start = wait_for(lambda: re.search(r"^(\w+)-.*/libjvm\.so$", maps.read_text(), re.M))[1]
        self._path, self._address = f"/proc/{pid}/mem", int(start, 16) + int(offset, 16)

    def is_probed(self):
        with open(self._path, "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), 1, self._address) == b"\xcc"


def let_allocate(jvm):
    """Starts Allocating.java, and returns its own count for each function."""
    print(file=jvm.stdin, flush=True)
    return own_timings("".join(jvm.stdout.readline() for _ in CLASSES))


@contextlib.contextmanager
def recording(path, pids, *flags):
    require("bpf")
    command = (PILOTLIGHT, "record", "-o", path, "-p", ",".join(map(str, pids)), *flags)
    with running(*command, stdout=subprocess.DEVNULL) as recorder:
        yield
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(120) == 0


def check_allocations(folder, jdk, *flags):
    path = folder / "alloc.pilot"
    # About 5,000 TLABs, so that a function's bytes vary by 2.5%.
    program = java(jdk, *flags, "-XX:TLABSize=400k", "-XX:-ResizeTLAB", "Allocating", 1, 2400, 500)
    with running(*program, **PIPES) as jvm, recording(path, [jvm.pid], "-t", "alloc", "-F", 999):
        wait_for(Hook(jdk, jvm.pid).is_probed)
        own = let_allocate(jvm)
    worker = ("--where", '{thread="worker"}')
    stacks = stacks_of(path, "-t", "alloc", *worker)
    classes = by_label(path, "class", "-t", "alloc", *worker)
    for function, allocated in own.items():
        found = amount(stacks, rf"{THREAD_START}.*;Allocating\.work;Allocating\.{function}$")
        assert found == pytest.approx(allocated, rel=0.15), function
        assert classes[CLASSES[function]] == pytest.approx(found, rel=0.02), function
    assert sum(stacks.values()) == pytest.approx(sum(own.values()), rel=0.03)
    assert share(stacks, r"^\[cut") < 0.01
    objects = by_label(path, "class", "-t", "alloc_objects", *worker)
    assert objects["long[]"] == pytest.approx(classes["long[]"] / 16_016, rel=0.1)


def gauge(source, pid):
    """Its MiB by the second, where it has a value."""
    flags = ("-t", "live_heap", "--where", f'{{pid="{pid}"}}', "--step", "1s")
    points = pilotlight_json("history", source, *flags)["series"][0]["points"]
    seen = [(second, point["value"] / MIB) for second, point in enumerate(points) if point["value"]]
    return seen[1:-1]  # These two cover only a part of their second.


def slope(points):
    return statistics.linear_regression(*zip(*points)).slope


def check_live_heap(folder, jdk, collectors):
    """Each collector's flags run a program that leaks 4 MiB a second, and one that only churns."""
    require("bpf")
    path = folder / "heap.pilot"
    with contextlib.ExitStack() as stack:
        pids = {
            (flags, leak): stack.enter_context(
                running(*java(jdk, "-Xms1g", "-Xmx1g", *flags, "Heap", 600, leak, 20, 0))
            ).pid
            for flags in collectors
            for leak in (0, 4)
        }
        processes = ",".join(map(str, pids.values()))
        pilotlight("record", "-o", path, "-t", "live_heap", "-p", processes, "-d", "14s")
    for (flags, leak), pid in pids.items():
        points = gauge(path, pid)
        assert slope(points) == pytest.approx(leak, abs=1), (flags, points)
