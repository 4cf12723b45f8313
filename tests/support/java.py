"""Builds and records the programs in tests/workloads/hotspot, and checks them on any JDK."""

import functools
import hashlib
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from support.capture import assert_share, by_label, describe, folded, record, record_timed, share
from support.cli import BUILD
from support.workloads import SOURCES, build_workload

WORKLOADS = SOURCES / "hotspot"
STEADY = ("--where", '{thread="steady"}')
THREAD_START = r"^[^[]*;java\.lang\.Thread\.run;"
MODES = {
    "default": (),
    "interpreted": ("-Xint",),
    "c1": ("-XX:TieredStopAtLevel=1",),
    "c2": ("-XX:-TieredCompilation",),
}


def own_jdk():
    javac = shutil.which("javac")
    assert javac, "there is no JDK; ./dev test installs one"
    return Path(javac).resolve().parents[1]


@functools.cache
def classes():
    sources = sorted(WORKLOADS.glob("*.java"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    folder = BUILD / "workloads" / f"java-{digest[:12]}"
    if not (folder / "built").exists():
        javac = own_jdk() / "bin/javac"
        subprocess.run(
            [javac, "-source", "17", "-target", "17", "-d", folder, *sources], check=True
        )
        (folder / "built").touch()
    return folder


@functools.cache
def warm_cache(jdk):
    """On a crowded machine, reading libjvm for the first time can outlast a short program."""
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder), jdk / "bin/java", "-cp", classes(), "Chain", 0.2)


def java(jdk, *arguments):
    warm_cache(jdk)
    return (jdk / "bin/java", "-cp", classes(), *arguments)


def stacks_of(recording, *flags):
    """Folded stacks, without the marks of Java's and of inlined frames."""
    stacks = Counter()
    for stack, value in folded(recording, *flags).items():
        stacks[re.sub(r"_\[[ji]\]", "", stack)] += value
    return stacks


def check_chain(folder, jdk, mode):
    recording = record(folder, *java(jdk, *MODES[mode], "Chain", 2))
    chain = r".*;Chain\.repeat;Chain\.outer;Chain\$Odd\.middle;Chain\.inner"
    assert_share(stacks_of(recording, *STEADY), THREAD_START + chain)
    return recording


def check_calls(folder, jdk, mode):
    interpreted = ("exclude,Calls::slow", "dontinline,Calls::dispatch", "dontinline,Calls::fib*")
    flags = [f"-XX:CompileCommand={command}" for command in ("quiet", *interpreted)]
    stacks = stacks_of(record(folder, *java(jdk, *MODES[mode], *flags, "Calls", 3)), *STEADY)
    assert_share(stacks, THREAD_START + r".*;Calls\.repeat;Calls\.batch", 0.98)
    assert_share(stacks, r";Calls\.batch;Calls\.dispatch", 0.8)
    assert share(stacks, r";Calls\.slow;Calls\.fibonacci") > 0, describe(stacks)
    # No frame is skipped, or taken from an earlier call.
    assert share(stacks, r"(?<!Calls\.batch);Calls\.dispatch") < 0.001, describe(stacks)
    assert share(stacks, r"Calls\.(batch|dispatch);Calls\.(slow|fibonacci|copy)") < 0.001


def check_jni(folder, jdk):
    include = own_jdk() / "include"
    flags = ("-shared", "-fPIC", f"-I{include}", f"-I{include}/linux")
    library = build_workload("hotspot/native.c", *flags, name="libnative.so")
    stacks = stacks_of(record(folder, *java(jdk, "Native", 3, library)), *STEADY)
    down = THREAD_START + r".*;Native\.repeat;Native\.down;Java_Native_down;"
    assert_share(stacks, down + r"(work_in_c|.*;Native\.up)")
    assert share(stacks, down + "work_in_c") > 0.05
    assert share(stacks, down + r".*;Native\.up") > 0.05


def check_locks(folder, jdk, *flags):
    types = ("-t", "offcpu,lock,lock_blame", "-F", 999)  # At this rate each long wait is kept.
    recording, own = record_timed(folder, *java(jdk, *flags, "Locks", 3), flags=types)
    for thread, lock, holder in (
        ("monitor", "monitor in Locks.holdMonitor", r";Locks\.holdMonitor;"),
        ("reentrant", "ReentrantLock in Locks.hold", r";Locks\.hold;"),
        ("write", "ReentrantReadWriteLock in Locks.hold", r";Locks\.hold;"),
    ):
        threads = ("--where", f'{{thread="{thread}"}}')
        locks = by_label(recording, "lock", "-t", "lock", *threads)
        assert locks.get(lock, 0) > 0.9 * sum(locks.values()), locks
        assert sum(locks.values()) == pytest.approx(own[thread], rel=0.05)
        blamed = stacks_of(recording, "-t", "lock_blame", "--where", f'{{lock="{lock}"}}')
        assert sum(blamed.values()) == pytest.approx(locks[lock], rel=0.03)
        assert_share(blamed, holder)
    for thread in ("idle-object", "idle-condition", "idle-latch", "idle-pool"):
        waits = by_label(recording, "wait", "-t", "offcpu", "--where", f'{{thread="{thread}"}}')
        assert waits["idle"] > 0.9 * sum(waits.values()), (thread, waits)
    pool = stacks_of(recording, "-t", "offcpu", "--where", '{thread="idle-pool"}')
    assert_share(pool, THREAD_START + r".*ThreadPoolExecutor\.getTask;.*Unsafe\.park;", 0.9)


def check_unloading(folder, jdk, *flags):
    recording = record(folder, *java(jdk, *flags, "Unloading", 4, 200))
    threads = [name for name in by_label(recording, "thread") if name.startswith("Gen")]
    assert len(threads) >= 3
    named = everything = 0
    for thread in threads:
        for stack, value in stacks_of(recording, "--where", f'{{thread="{thread}"}}').items():
            names = set(re.findall(r"Gen\d+", stack))
            assert names <= {thread}, f"on {thread}: {stack}"
            named += value * len(names)
            everything += value
    assert named > 0.8 * everything
