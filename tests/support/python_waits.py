"""What must hold for the waits of every version of CPython."""

import pytest

from support.capture import assert_label, assert_share, by_label, record_timed, total
from support.cpython import PROGRAMS, folded
from support.machine import require

TASKS = ("--where", '{waiter="task"}')


def record_tasks(folder, *python, seconds=3, sleepers=0):
    require("waits")
    flags = ("-t", "wall,lock,lock_blame,tasks")
    return record_timed(folder, *python, PROGRAMS / "tasks.py", seconds, sleepers, flags=flags)


def check_tasks(recording, own):
    for function in ("query", "query_in_time", "reserve", "take_slot", "offload"):
        waited = total(recording, "-t", "wall", *TASKS, "--focus", rf"(^|\.){function}$")
        # On a crowded machine a task is also ready and not yet running, which is no wait.
        assert 0.7 * own[function] < waited < 1.1 * own[function], function
    for function in ("^query$", "^query_in_time$"):
        assert_label(recording, function, "wait", "network", *TASKS)
        assert_label(recording, function, "peer", f"127.0.0.1:{own['port']:.0f}", *TASKS)
    assert_label(recording, "^consume$", "wait", "idle", *TASKS)
    assert_label(recording, "^offload$", "wait", "other", *TASKS)
    assert_label(recording, "^count_stock$", "wait", "sleep", *TASKS)
    assert_label(recording, "^take_slot$", "wait", "other", *TASKS, at_least=0.3)
    chain = r"^repeat;query_in_time;wait_for;(\w+\.)?readline;"
    assert_share(folded(recording, "-t", "offcpu", "--focus", "^query_in_time$", *TASKS), chain)

    guard = ("--where", '{lock="Stock.guard"}')
    # Three of the four are waiting at any time.
    assert total(recording, "-t", "lock", *guard) == pytest.approx(0.75 * own["reserve"], rel=0.2)
    assert_share(folded(recording, "-t", "lock_blame", *guard), "reserve;count_stock;", 0.8)


def record_locks(folder, python, waiters=3):
    require("waits")
    flags = ("-t", "wall,lock,lock_blame", "-F", 499)
    return record_timed(folder, python, PROGRAMS / "locks.py", 2.5, waiters, flags=flags)


LOCKS = [
    ("stock_lock", "look_up", "restock"),
    ("Ledger._guard", "balance", "audit"),
    ("plain_lock", "peek", "rebuild"),
]


def check_lock(recording, own, lock, waiter, holder):
    named = ("--where", f'{{lock="{lock}"}}')
    waited = total(recording, "-t", "lock", *named, "--focus", rf"(^|\.){waiter}$")
    assert waited == pytest.approx(own[waiter], rel=0.2)
    assert_label(recording, rf"(^|\.){waiter}$", "wait", "lock")
    assert_share(folded(recording, "-t", "lock_blame", *named), rf"[;.]{holder}(;|$)", 0.8)


def check_rest(recording):
    assert_label(recording, "^await_result$", "wait", "other", at_least=0.7)
    assert_label(recording, "^take_slot$", "wait", "other", at_least=0.15)
    assert "idle" not in by_label(recording, "wait", "-t", "offcpu", "--focus", "^take_slot$")
    assert_label(recording, "^consume$", "wait", "idle")
    assert_label(recording, r"(^|\.)join$", "wait", "idle")
    unused = ("--where", '{thread="a_pool_with_a_long_name_0"}')
    assert_label(recording, "^_worker$", "wait", "idle", *unused)
    locks = by_label(recording, "lock", "-t", "lock", "--focus", "^(consume|await_result)$")
    assert sum(time for name, time in locks.items() if name != "GIL") < 0.2e9, locks


def check_collection(recording):
    assert_share(folded(recording, "-t", "cpu", "--focus", "^tidy$"), r"tidy;\[garbage coll", 0.7)
    assert not any("[garbage" in stack for stack in folded(recording, "--focus", "^restock$"))
