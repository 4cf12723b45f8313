"""Checks of Go's waits, locks and heap, which are also made under each older release."""

import contextlib
import math
import os
import statistics
import subprocess
import time

from pytest import approx

from support.capture import amount, by_label, describe, folded, running, share, total
from support.cli import pilotlight, pilotlight_json
from support.machine import require
from support.sanitizers import SLOWDOWN
from support.workloads import SOURCES

TASKS = '{waiter="task"}'
WORK = '{waiter="task", wait!="idle"}'


def build_go(output, source, *flags, go="go", cgo=False):
    """Stripped, unless `flags` say otherwise."""
    environment = {**os.environ, "CGO_ENABLED": str(int(cgo)), "GOTOOLCHAIN": "local"}
    environment.pop("GOROOT", None)
    command = [go, "build", "-buildvcs=false", "-ldflags=-s -w", *flags, "-o", output]
    subprocess.run(command, cwd=SOURCES / source, env=environment, check=True)
    return output


class Program:
    """A running workloads/goroutines."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.facts = self._read_until("ready\n")

    def _read_until(self, last):
        return dict(line.split() for line in iter(self.process.stdout.readline, last))

    def totals(self):
        """What it has counted so far, and the time in seconds as "now"."""
        print(file=self.process.stdin, flush=True)
        counted = {name: float(value) for name, value in self._read_until("\n").items()}
        return {**counted, "now": time.monotonic()}

    def record(self, path, types, seconds):
        """Records it, and returns what it counted a second meanwhile."""
        require("bpf")
        # The first look at a binary takes an unknown time, so that is done apart.
        pilotlight("doctor", "-p", self.pid, status=None)
        before = self.totals()
        pilotlight("record", "-o", path, "-p", self.pid, "-t", types, "-d", f"{seconds}s")
        after = self.totals()
        elapsed = after["now"] - before["now"]
        return {name: (after[name] - before.get(name, 0)) / elapsed for name in after}


@contextlib.contextmanager
def started(binary, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(binary, *arguments, **pipes) as process:
        yield Program(process)


def steps_with_data(recording, *flags):
    (series,) = pilotlight_json("history", recording, "--step", "50ms", *flags)["series"]
    return [point["value"] for point in series["points"] if point["value"]]


def polled_seconds(recording):
    """Polls begin once the binary has been read, which takes longer on a busy machine."""
    return 0.05 * len(steps_with_data(recording, "-t", "offcpu", "--where", TASKS))


def typical(recording, *flags):
    """A gauge's median while it was read."""
    return statistics.median(steps_with_data(recording, *flags))


def check_waits(folder, binary):
    recording = folder / "waits.pilot"
    with started(binary, "service") as program:
        own = program.record(recording, "wall", 3 * SLOWDOWN)
    seconds = polled_seconds(recording)
    assert seconds > 1.5
    work = folded(recording, "-t", "offcpu", "--where", WORK)
    for call in ("callPlain", "callSecure", "callHttp2", "queryDatabase"):
        where = '{waiter="task", wait="network"}'
        peers = by_label(recording, "peer", "-t", "offcpu", "--where", where, "--focus", call)
        assert peers == {program.facts[call]: approx(own[call] * seconds, rel=0.3)}, call
    assert amount(work, "awaitResult") == approx(own["awaitResult"] * seconds, rel=0.3)
    labelled = by_label(
        recording, "endpoint", "-t", "offcpu", "--where", WORK, "--focus", "awaitResult"
    )
    assert list(labelled) == ["/jobs"]
    # The client's own goroutines wait for the same replies, and must not count again.
    network = folded(recording, "-t", "offcpu", "--where", '{waiter="task", wait="network"}')
    assert share(network, "main.call|main.queryDatabase") > 0.97, describe(network)
    assert share(work, "time.Sleep|main.call|queryDatabase|awaitResult") > 0.97, describe(work)
    resting = folded(recording, "-t", "offcpu", "--where", '{waiter="task", wait="idle"}')
    for place in "serveDatabase serveSession rangingWorker selectingWorker leakGoroutine".split():
        assert amount(resting, place) > 0, place
    assert not any("[cut" in stack for stack in work + resting)
    assert total(recording, "-t", "wall", "--focus", "callPlain") >= amount(work, "callPlain")


def check_locks(folder, binary):
    recording = folder / "locks.pilot"
    with started(binary, "locks") as program:
        own = program.record(recording, "offcpu,lock_blame", 4 * SLOWDOWN)
    seconds = polled_seconds(recording)
    waited = by_label(recording, "lock", "-t", "lock", "--where", TASKS)
    for holder, address in program.facts.items():
        blame = folded(recording, "-t", "lock_blame", "--where", f'{{lock="{address}"}}')
        # A visitor may be preempted while it has the lock, but no decoy ever holds it for long.
        assert share(blame, "decoy") < 0.05, describe(blame)
        if holder == "holdByProxy":
            assert share(blame, r"\[unknown holder\]") > 0.9, describe(blame)
        else:
            assert share(blame, holder) > 0.9, f"{holder}\n{describe(blame)}"
        if holder in ("holdGlobal", "holdForWriting"):
            assert waited[address] == approx(own[holder] * seconds, rel=0.3), holder
    waiters = folded(recording, "-t", "lock", "--where", TASKS)
    assert share(waiters, "main.visit") > 0.7, describe(waiters)


def check_heap(folder, binary):
    recording = folder / "heap.pilot"
    with started(binary, "heap") as program:
        own = program.record(recording, "offcpu,alloc,heap,live_heap", 4 * SLOWDOWN)
        sampled = program.totals()["keptSamples"]
    seconds = polled_seconds(recording)
    allocated = folded(recording, "-t", "alloc")
    for name, size in (("churnSmall", 96), ("churnLarge", 2 << 20)):
        assert amount(allocated, name) == approx(own[name] * seconds, rel=0.35), name
        objects = total(recording, "-t", "alloc_objects", "--focus", name)
        assert objects == approx(amount(allocated, name) / size, rel=0.05)
    # What it allocated before we came is held, but was not seen allocated.
    assert amount(allocated, "main.keep") == 0
    assert amount(allocated, r"func1;main.churnSmall;main.inlinedAllocation_\[i\]$") > 0
    assert amount(allocated, r"func1(;main.churnLarge){3}$") == amount(allocated, "churnLarge")

    held = typical(recording, "-t", "heap", "--focus", "main.keep")
    chance = 1 - math.exp(-64 / 512)
    assert held == approx(sampled / chance * (64 << 10), rel=0.03)
    # What is allocated during a collection survives it, and Go lets that be a third of the heap.
    assert held > 0.5 * typical(recording, "-t", "heap")
    assert 1 <= typical(recording, "-t", "live_heap") / (1500 * (64 << 10)) < 1.5
