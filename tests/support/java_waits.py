"""Checks of who holds a JVM's locks, and of its threads' names, on any JDK."""

import subprocess

from support.capture import assert_share, by_label, record, running, total
from support.cli import pilotlight
from support.java import java, stacks_of
from support.machine import require

LOCK_TYPES = ("-t", "lock,lock_blame")
LOCKS = {
    "monitor": "monitor in Holders.synchronizedOn",
    "new-monitor": "monitor in Holders.synchronizedOn",
    "reentrant": "ReentrantLock in Holders.with",
    "write": "ReentrantReadWriteLock in Holders.with",
    "read": "ReentrantReadWriteLock in Holders.with",
}


def check_holder(folder, jdk, kind, waiters, *flags):
    program = java(jdk, *flags, "Holders", 3, kind, waiters)
    recording = record(folder, *program, flags=LOCK_TYPES)
    lock = ("--where", f'{{lock="{LOCKS[kind]}"}}')
    blamed = stacks_of(recording, "-t", "lock_blame", *lock)
    assert_share(blamed, r";Holders\.(with|synchronizedOn);.*;Holders\.compact", 0.9)
    threads = by_label(recording, "thread", "-t", "lock_blame", *lock)
    assert threads["holder"] >= 0.9 * total(recording, "-t", "lock", *lock), threads


def check_deadlock(folder, jdk, *flags):
    recording = record(folder, *java(jdk, *flags, "Holders", 5, "deadlock"), flags=LOCK_TYPES)
    steady = ("--from", "+2500ms", "--to", "+4s")

    def largest(label, kind, selector):
        amounts = by_label(recording, label, "-t", kind, "--where", selector, *steady)
        name = max(amounts, key=amounts.get)
        assert amounts[name] > 0.9 * sum(amounts.values()), (selector, amounts)
        return name

    for pair in (("monitor-0", "monitor-1"), ("lock-0", "lock-1")):
        for waiter, holder in (pair, reversed(pair)):
            lock = largest("lock", "lock", f'{{thread="{waiter}"}}')
            assert largest("thread", "lock_blame", f'{{lock="{lock}"}}') == holder


def check_names(folder, jdk, *flags, prefix=()):
    require("bpf")
    path = folder / "names.pilot"
    with running(*prefix, *java(jdk, *flags, "Named"), stdout=subprocess.PIPE) as jvm:
        assert jvm.stdout.readline() == b"ready\n"
        pilotlight("record", "-o", path, "-t", "offcpu", "-p", jvm.pid, "-d", "4s")
    names = set(by_label(path, "thread", "-t", "offcpu"))
    assert {f"pool-1-thread-{number}" for number in range(1, 13)} <= names
    assert {"bestellungen-prüfen", "order-validator-注文", "Reference Handler"} <= names
