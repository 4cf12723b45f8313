"""Blame goes to what a lock's holder was doing, and stalls are seen, at any switch rate."""

import contextlib
import os
import subprocess
import time

import pytest

from support.capture import (
    assert_share,
    by_label,
    folded,
    record_timed,
    running,
    total,
)
from support.cli import pilotlight, pilotlight_json
from support.machine import require
from support.workloads import SOURCES, build_workload

TYPES = ("-t", "wall,lock,lock_blame")
# With this budget the hooks are detached beyond 1,500 switches a second and CPU.
SAMPLED = (*TYPES, "--overhead-budget", "1%")
MANY_SWITCHES = max(20_000, 4000 * os.cpu_count())
WAITERS = ("--where", '{thread="waiter"}')
LONG = 'long_wait=~"start|continued"'


@pytest.fixture
def holders():
    require("waits")
    return build_workload("holders.cc", "-std=c++20")


@pytest.fixture(scope="module")
def stripped_rust(tmp_path_factory):
    require("waits")
    program = tmp_path_factory.mktemp("rust") / "holders"
    flags = ["-O", "-Cstrip=symbols", "--edition=2021"]
    subprocess.run(["rustc", *flags, SOURCES / "holders.rs", "-o", program], check=True)
    return program


@pytest.fixture(params=["followed", "sampled"])
def flags(request):
    """For a capture that follows every switch, and for one on a host with too many."""
    with contextlib.ExitStack() as stack:
        if request.param == "sampled":
            switcher = build_workload("stalls.cc", "-std=c++20")
            stack.enter_context(running(switcher, MANY_SWITCHES, 600, 0))
        yield SAMPLED if request.param == "sampled" else TYPES


def assert_blames_the_holder(recording):
    blamed = by_label(recording, "thread", "-t", "lock_blame")
    assert blamed.get("holder", 0) >= 0.9 * sum(blamed.values()), blamed
    assert sum(blamed.values()) == pytest.approx(total(recording, "-t", "lock"), rel=0.02)


@pytest.mark.parametrize(
    "kind, waiters, function",
    [
        ("mutex", 3, "SlowHold"),
        ("guard", 8, "SlowGuard"),
        ("compute", 1, "SlowCompute"),
        ("write_read", 8, "SlowWrite"),
        ("read_write", 3, "SlowRead"),
    ],
)
def test_a_queue_is_blamed_on_what_the_holder_does(tmp_path, holders, kind, waiters, function):
    recording, own = record_timed(tmp_path, holders, kind, 1.5, waiters, flags=TYPES)
    assert total(recording, "-t", "lock", *WAITERS) == pytest.approx(own["Wait"], rel=0.1)
    assert_blames_the_holder(recording)
    assert_share(folded(recording, "-t", "lock_blame"), function, 0.9)


def test_a_readers_function_is_found_though_its_unlock_is_a_tail_call(tmp_path, holders, flags):
    recording, _ = record_timed(tmp_path, holders, "read_write", 4, 3, flags=flags)
    assert_blames_the_holder(recording)
    # Without the hooks it takes a first release to know whom to look at.
    assert_share(folded(recording, "-t", "lock_blame"), "SlowRead", 0.6)


@pytest.mark.parametrize("kind, waiters", [("mutex", 8), ("write_read", 3), ("read_write", 3)])
def test_rusts_locks_have_their_holder_without_symbols(tmp_path, stripped_rust, kind, waiters):
    recording, own = record_timed(tmp_path, stripped_rust, kind, 1.5, waiters, flags=TYPES)
    waited = by_label(recording, "thread", "-t", "lock")
    assert waited["waiter"] == pytest.approx(own["Wait"], rel=0.1)
    assert waited.get("idle", 0) < 0.1 * own["Wait"]  # Starting a thread takes the kernel's locks.
    assert_blames_the_holder(recording)


def test_each_side_of_a_deadlock_is_blamed_while_it_lasts(tmp_path, holders, flags):
    path = tmp_path / "r"
    with running(holders, "deadlock", 60) as program:
        time.sleep(1.3)
        pilotlight("record", *flags, "-p", program.pid, "-d", "3s", "-o", path)
    for lock, waiter, holder in (
        ("first_lock", "SecondThenFirst", "FirstThenSecond"),
        ("second_lock", "FirstThenSecond", "SecondThenFirst"),
    ):
        where = ("--where", f'{{lock="{lock}", long_wait="continued"}}')
        assert_share(folded(path, "-t", "lock", *where), waiter, 0.99)
        assert_share(folded(path, "-t", "lock_blame", *where), holder, 0.99)
        assert total(path, "-t", "lock_blame", *where) > 2.5e9


def test_stalls_and_steady_waits_agree_with_the_programs_clock(tmp_path, flags):
    require("waits")
    stalls = build_workload("stalls.cc", "-std=c++20")
    recording, own = record_timed(tmp_path, stalls, 0, 0.7, 4.5, flags=flags)
    long_waits = by_label(recording, "thread", "-t", "lock", "--where", f"{{{LONG}}}")
    blamed = by_label(recording, "thread", "-t", "lock_blame", "--where", f"{{{LONG}}}")
    stalled = [name for name in own if name.startswith("stalled-")]
    assert len(stalled) >= 3 and set(long_waits) <= set(stalled)
    # The first is too near a second to be sure of its label.
    for name in stalled[1:]:
        assert long_waits[name] == pytest.approx(own[name], rel=0.15)
        assert blamed[name.replace("stalled", "holder")] == pytest.approx(own[name], rel=0.15)

    # A few hundred samples of the thread's state have an error of 4%, at most.
    steady = total(recording, "-t", "lock", "--focus", "WaitBriefly")
    assert steady == pytest.approx(own["WaitBriefly"], rel=0.2)
    blame = folded(recording, "-t", "lock_blame", "--where", '{lock="steady_lock"}')
    assert_share(blame, "HoldBriefly", 0.8)
    queued = total(recording, "-t", "runqueue", "--where", '{thread="queued"}')
    assert queued == pytest.approx(own["queued"], rel=0.15, abs=3e7)


def test_the_hooks_are_detached_from_a_ping_pong_and_its_totals_kept(tmp_path):
    require("waits")
    path = tmp_path / "r"
    with running(build_workload("stalls.cc", "-std=c++20"), MANY_SWITCHES, 600, 0) as program:
        flags = ("-t", "wall", "--overhead-budget", "1%", "-d", "3s", "-o", path)
        log = pilotlight(
            "record", "-p", program.pid, *flags, env=os.environ | {"PILOTLIGHT_DEBUG": "1"}
        ).stderr
    assert "waits are sampled" in log
    elapsed = pilotlight_json("top", path, "-t", "__machine_time")["total"] / os.cpu_count()
    switchers = ("-t", "wall", "--where", '{thread="switcher"}')
    assert total(path, *switchers) == pytest.approx(2 * elapsed, rel=0.12)
    assert_share(folded(path, *switchers), r"^[^\[].*Switch", 0.8)
