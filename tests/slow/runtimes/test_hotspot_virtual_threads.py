"""Virtual threads, on their carriers and off them."""

import subprocess

import pytest

from support.capture import amount, assert_share, by_label, record, running, share
from support.cli import pilotlight
from support.conda import conda_prefix
from support.java import java, stacks_of
from support.machine import require

CARRIER = r"^[^[]*;java\.util\.concurrent\.ForkJoinWorkerThread\.run;.*Continuation\.enterSpecial;"
CALLERS = r".*;Virtual\.(shallow;(Virtual\.descend;){4}|deep;(Virtual\.descend;){41})Virtual\.inner"
ROOT = r"^jdk\.internal\.vm\.Continuation\.enter;.*;"
MODES = [(), ("-Xint",), ("-XX:+UseZGC",)]


@pytest.fixture(params=[21, 25])
def jdk(request):
    return conda_prefix(f"openjdk={request.param}") / "lib/jvm"


@pytest.mark.parametrize("flags", MODES)
def test_a_mounted_thread_has_all_its_callers(tmp_path, jdk, flags):
    recording = record(tmp_path, *java(jdk, *flags, "Virtual", 4))
    stacks = stacks_of(recording, "--focus", r"^Virtual\.inner$")
    assert_share(stacks, CARRIER + CALLERS, 0.9)
    assert share(stacks, rf"{CALLERS}|^\[cut|\[unknown Java") == 1


def test_without_bpf_it_is_cut_where_it_lacks_them(tmp_path, jdk):
    path = tmp_path / "plain.pilot"
    pilotlight("record", "-o", path, "--no-bpf", "--", *java(jdk, "-Xint", "Virtual", 3))
    stacks = stacks_of(path, "--focus", r"^Virtual\.inner$")
    assert_share(stacks, r"^\[cut", 0.9)


@pytest.mark.parametrize(("sleepers", "flags"), [(100_000, ()), *((1000, mode) for mode in MODES)])
def test_parked_threads(tmp_path, jdk, sleepers, flags):
    require("bpf")
    path = tmp_path / "parked.pilot"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(*java(jdk, *flags, "Parked", sleepers), **pipes) as jvm:
        port = int(jvm.stdout.readline())
        types = "offcpu,lock,lock_blame,tasks"
        pilotlight("record", "-o", path, "-t", types, "-p", jvm.pid, "-d", "12s")
    steady = ("--from", "+4s", "--to", "+10s")
    tasks = (*steady, "--where", '{waiter="task"}')
    counts = stacks_of(path, "-t", "tasks", *steady)
    assert amount(counts, ROOT + r"(Parked\.nap;){4}") == pytest.approx(sleepers, rel=0.2)
    assert amount(counts, ROOT + r"Parked\.book;") == pytest.approx(5, abs=1)
    assert amount(counts, ROOT + r"Parked\.fetch;") == pytest.approx(10, abs=1)
    waits = by_label(path, "wait", "-t", "offcpu", *tasks)
    assert waits["sleep"] == pytest.approx(6e9 * sleepers, rel=0.2)
    assert waits["lock"] == pytest.approx(30e9, rel=0.2)
    peers = by_label(path, "peer", "-t", "offcpu", *tasks)
    assert peers[f"127.0.0.1:{port}"] == pytest.approx(60e9, rel=0.1)
    locks = by_label(path, "lock", "-t", "lock", *tasks)
    assert locks == {"ReentrantLock in Parked.book": pytest.approx(30e9, rel=0.2)}
    assert_share(stacks_of(path, "-t", "lock_blame", *tasks), ROOT + r"Parked\.audit;", 1)
