"""Off-CPU time, locks and disk traffic agree with a program's own clock and counts."""

import json
import os
import subprocess
import tempfile
import time

import pytest

from support.capture import (
    assert_one_wait_stack,
    assert_share,
    by_label,
    folded,
    own_timings,
    record,
    running,
    share,
    total,
)
from support.cli import BUILD, pilotlight, wait_for
from support.machine import require, skip_for_lack_of
from support.workloads import SOURCES, build_workload

MIB = 1 << 20


@pytest.fixture
def waits():
    require("waits")
    return build_workload("waits.cc", "-std=c++20")


def timed(folder, *command, types="all", hertz=99):
    """A recording, the program's own timings, and the summary."""
    path = folder / "waits.pilot"
    done = pilotlight("record", "-t", types, "-F", hertz, "-o", path, "--", *command)
    return path, own_timings(done.stdout), done.stderr


def test_sleeps_add_up_to_the_programs_own_clock(tmp_path, waits):
    recording, own, summary = timed(tmp_path, waits, "sleeps", 3)
    assert total(recording, "-t", "wall", "--focus", "LongSleep") == pytest.approx(
        own["LongSleep"], rel=0.02
    )
    # These are thinned to some 400 samples, and partly CPU time: an error of 2%.
    assert total(recording, "-t", "wall", "--focus", "ShortSleep") == pytest.approx(
        own["ShortSleep"], rel=0.08
    )
    assert total(recording, "-t", "wall") == pytest.approx(3 * own["elapsed"], rel=0.03)
    assert total(recording, "-t", "offcpu", "--focus", "NeverWakes") == pytest.approx(
        own["elapsed"], rel=0.03
    )
    sleeping = folded(recording, "-t", "offcpu", "--where", '{wait="sleep"}')
    assert_share(sleeping, r"^[^\[].*(Long|Short)Sleep;.*sleep.*;__schedule_\[k\]", 0.99)
    assert all(word in summary for word in ("running", "runnable", "blocked", "sleep"))


def test_a_wait_is_attributed_to_the_time_in_which_it_passed(tmp_path, waits):
    recording, *_ = timed(tmp_path, waits, "sleeps", 3, types="offcpu")
    middle = total(recording, "--focus", "NeverWakes", "--from", "+1200ms", "--to", "+2200ms")
    assert middle == pytest.approx(1e9, rel=0.05)


def test_a_wait_has_one_stack_before_and_after_it_ends(tmp_path, waits):
    command = (waits, "mutex", 3, 2_700_000)
    pilotlight("record", "-t", "offcpu", "-o", tmp_path / "r", "--", *command)
    for function in ("Hold<", "WaitForMutex"):
        assert_one_wait_stack(folded(tmp_path / "r"), function)


def test_a_thread_blocked_since_before_the_capture_has_its_stack(tmp_path, waits):
    with running(waits, "sleeps", 60) as program:
        time.sleep(0.5)
        pilotlight("record", "-t", "offcpu", "-p", program.pid, "-d", "2s", "-o", tmp_path / "r")
    blocked = folded(tmp_path / "r", "--focus", "NeverWakes")
    assert 1.95e9 < sum(blocked.values()) < 2.2e9  # A busy machine may end the capture late.
    assert_share(blocked, r"^[^\[].*NeverWakes;.*pause.*;schedule_\[k\];__schedule_\[k\]$", 0.99)


def test_time_in_the_run_queue_is_kept_apart(tmp_path, approx_cpu):
    require("waits")
    burner = f"{build_workload('stacks.c')} timed 0.5"
    command = ("taskset", "-c", 0, "sh", "-c", f"{burner} & {burner} & {burner}; wait")
    recording, own, _ = timed(tmp_path, *command, types="wall")
    queued = total(recording, "-t", "runqueue", "--focus", "^leaf$")
    assert queued > 2e9 and own["wall"] - queued == approx_cpu(own["cpu"], rel=0.1)
    assert total(recording, "-t", "offcpu", "--focus", "^leaf$") < 0.05e9


@pytest.mark.parametrize(
    "kind, hold_micros, lock, waiter",
    [
        ("mutex", 8000, "account_lock", "WaitForMutex"),
        ("mutex", 1_300_000, "account_lock", "WaitForMutex"),
        ("rwlock", 8000, "table_lock", "WaitToRead"),
    ],
)
def test_a_contended_lock_has_its_waiter_and_holder(
    tmp_path, waits, kind, hold_micros, lock, waiter
):
    recording, own, _ = timed(tmp_path, waits, kind, 2, hold_micros)
    named = ("--where", f'{{lock="{lock}"}}')
    waited = total(recording, "-t", "lock", *named, "--focus", waiter)
    blamed = total(recording, "-t", "lock_blame", *named, "--focus", "Hold")
    assert waited == pytest.approx(own["Wait"], rel=0.04)
    assert blamed == pytest.approx(own["Wait"], rel=0.04)
    kinds = by_label(recording, "wait", "-t", "offcpu", "--focus", waiter)
    assert kinds["lock"] > 0.99 * sum(kinds.values())


def test_a_lock_is_named_where_code_is_the_first_segment(tmp_path):
    require("waits")
    program = build_workload("waits.cc", "-std=c++20", "-Wl,-z,noseparate-code")
    recording, _, _ = timed(tmp_path, program, "mutex", 0.5)
    assert "account_lock" in by_label(recording, "lock", "-t", "lock")


def test_an_idle_pool_is_no_contention(tmp_path, waits):
    recording, own, _ = timed(tmp_path, waits, "pool", 1.5)
    kinds = by_label(recording, "wait", "-t", "offcpu", "--focus", "PoolWorker")
    assert kinds["idle"] > 0.99 * sum(kinds.values())
    assert total(recording, "-t", "lock", "--focus", "pthread_cond") < 0.002 * kinds["idle"]


def test_rusts_locks_are_told_from_its_condition_variable(tmp_path):
    require("waits")
    program = tmp_path / "locks"
    subprocess.run(
        ["rustc", "-O", "-g", "--edition=2021", SOURCES / "locks.rs", "-o", program], check=True
    )
    recording = record(tmp_path, program, flags=("-t", "lock,lock_blame"))
    for kind in ("lock", "lock_blame"):
        stacks = folded(recording, "-t", kind, "--where", r'{lock=~"locks::.*|0x.*"}')
        assert share(stacks, "update_accounts") > 0.3 and share(stacks, "update_table") > 0.3
        assert_share(stacks, "update_accounts|update_table")
        assert share(stacks, "locks::idle") == 0


def test_reading_a_socket_is_a_network_wait(tmp_path, waits):
    require("kernel_names")
    recording, *_ = timed(tmp_path, waits, "network", 1)
    kinds = by_label(recording, "wait", "-t", "offcpu", "--focus", "ReadSocket")
    assert kinds["network"] > 0.99 * sum(kinds.values())


def test_the_kernels_own_locks_are_seen(tmp_path, waits):
    recording, *_ = timed(tmp_path, waits, "kernel_lock", 1.5)
    mmap_lock = ("--where", '{lock="mmap_lock"}')
    assert_share(folded(recording, "-t", "lock", *mmap_lock), "MapAndUnmap", 0.9)
    # A waiter that spins is woken by nobody, and how many do depends on the machine.
    blamed = folded(recording, "-t", "lock_blame", *mmap_lock)
    assert_share(blamed, "MapAndUnmap", 0.3)
    assert_share(blamed, r"MapAndUnmap|^\[unknown holder\]")
    assert total(recording, "-t", "lock_blame") == pytest.approx(
        total(recording, "-t", "lock"), rel=0.02
    )
    assert not any("0xffff" in name for name in by_label(recording, "lock", "-t", "lock"))


def test_disk_traffic_goes_to_the_code_that_caused_it(tmp_path, waits):
    require("disk")
    # The usual temporary directory may be in memory.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        mount = json.loads(subprocess.check_output(["findmnt", "-J", "-T", folder]))
        if mount["filesystems"][0]["fstype"] not in ("ext4", "xfs"):
            skip_for_lack_of("ext4 or XFS under the checkout")
        # At the usual rate a step is thinned to about 50 samples, with an error of 4%.
        recording, *_ = timed(tmp_path, waits, "disk", 0, f"{folder}/data", hertz=999)

    def moved(function):
        return by_label(recording, "op", "-t", "disk", "--focus", function)

    assert moved("BufferedWrite")["write"] == pytest.approx(32 * MIB, rel=0.05)
    assert moved("DirectRead") == {"read": pytest.approx(16 * MIB, rel=0.03)}
    assert moved("DirectWrite")["write"] == pytest.approx(24 * MIB, rel=0.03)
    assert moved("CachedRead").get("read", 0) == 0
    kinds = by_label(recording, "wait", "-t", "offcpu", "--focus", "DirectRead")
    assert kinds["disk"] > 0.9 * sum(kinds.values())


def test_thousands_of_idle_threads_add_up_from_few_samples(tmp_path, waits):
    with running(waits, "pool", 120, 5000) as program:
        wait_for(lambda: len(os.listdir(f"/proc/{program.pid}/task")) > 5000)
        pilotlight("record", "-t", "wall", "-p", program.pid, "-d", "4s", "-o", tmp_path / "r")
    idle = json.loads(pilotlight("top", tmp_path / "r", "-t", "wall", "--json").stdout)
    elapsed = total(tmp_path / "r", "-t", "__machine_time") / os.cpu_count()
    # About 1,200 samples have an error of 3%, and starting and stopping take up to 2% more.
    assert idle["total"] == pytest.approx(5001 * elapsed, rel=0.15)
    assert idle["samples"] < 2500 * elapsed / 1e9 * max(os.cpu_count() / 4, 1)
