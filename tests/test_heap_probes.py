"""`record -t heap -p` on running programs that do not have the library."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from support.capture import running
from support.cli import PILOTLIGHT, pilotlight, pilotlight_json, wait_for
from support.heap import ALLOCATORS, MIB, by_function, preloading
from support.machine import require, skip_for_lack_of
from support.workloads import SOURCES, build_workload

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def native(*arguments, allocator="glibc"):
    require("bpf")
    environment = preloading(*ALLOCATORS[allocator]) | {
        "TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": str(1 << 62)
    }
    return running(build_workload("heap_attached.cc"), *arguments, env=environment, **PIPES)


def rounds_of(process):
    print(file=process.stdin, flush=True)
    return int(process.stdout.readline())


def probe(folder, process, seconds):
    """The recording, the leaks in it, and what `record` said."""
    path = folder / "heap.pilot"
    done = pilotlight("record", "-t", "heap", "-p", process.pid, "-d", f"{seconds}s", "-o", path)
    findings = pilotlight_json("findings", path)["findings"]
    return path, [each for each in findings if each["kind"] == "leak"], done.stderr


def is_probed(pid):
    """Whether the code of its C library differs from the file's."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        addresses, rights, offset, *_, path = line.split()
        if rights == "r-xp" and Path(path).name.startswith("libc."):
            start, end = (int(each, 16) for each in addresses.split("-"))
            with open(f"/proc/{pid}/mem", "rb") as memory, open(path, "rb") as file:
                code = os.pread(memory.fileno(), end - start, start)
                return code != os.pread(file.fileno(), end - start, int(offset, 16))


def test_the_leaking_function_is_named_with_its_rate_and_the_cost(tmp_path):
    with native(8192, 10) as process:
        rounds_of(process)
        _, leaks, said = probe(tmp_path, process, 8)
    assert [leak["function"] for leak in leaks] == ["lose_request"]
    assert leaks[0]["size"]["value"] == pytest.approx(MIB, rel=0.3)
    assert "leak: " in said and re.search(r"cost process \d+ about [\d.]+% of its time", said)


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])
def test_other_allocators_are_probed_with_their_own_new_and_delete(tmp_path, allocator):
    with native(8192, 10, allocator=allocator) as process:
        rounds_of(process)
        path, _, _ = probe(tmp_path, process, 2)
        assert rounds_of(process) > 0
    functions = ["lose_request", "churn_briefly", "fail_to_allocate"]
    allocated, held = (by_function(path, kind, functions) for kind in ("alloc", "heap"))
    assert allocated["churn_briefly"] / allocated["lose_request"] == pytest.approx(8, rel=0.45)
    assert held["churn_briefly"] < held["lose_request"] / 5
    # It asks for 2^62 bytes in vain, but does allocate the exception, which is sampled at times.
    assert allocated["fail_to_allocate"] < allocated["lose_request"]


def test_the_probes_back_off_and_unseen_frees_blame_nobody(tmp_path):
    with native(64, 10) as process:
        rounds_of(process)
        path, leaks, said = probe(tmp_path, process, 9)
    assert "backing off" in said
    assert float(re.search(r"about ([\d.]+)% of its time", said)[1]) < 30
    assert {leak["function"] for leak in leaks} <= {"lose_request"}
    functions = ["lose_request", "churn_briefly", "churn_for_a_second"]
    held = by_function(path, "heap", functions, "--from", "+7s")
    assert held["churn_briefly"] + held["churn_for_a_second"] < held["lose_request"] / 3


def test_a_killed_profiler_leaves_no_probe_behind(tmp_path):
    with native(64, 0) as process:
        rounds_of(process)
        assert is_probed(process.pid) is False
        with running(PILOTLIGHT, "record", "-t", "heap", "-p", process.pid, cwd=tmp_path):
            wait_for(lambda: is_probed(process.pid))
            time.sleep(0.1)
        wait_for(lambda: not is_probed(process.pid))
        before = rounds_of(process)
        wait_for(lambda: rounds_of(process) > before + 32)


def python(kind, **options):
    require("bpf")
    return running("/usr/bin/python3", SOURCES / "python/leak.py", kind, **PIPES, **options)


def test_pythons_small_objects_are_charged_to_the_function_that_keeps_them(tmp_path):
    """The dicts that `remember` keeps were first allocated by the functions that churn."""
    require("breakpoints")
    if os.uname().machine != "x86_64":
        skip_for_lack_of("x86-64's watchpoints")
    with python("dicts") as process:
        process.stdout.readline()
        _, leaks, _ = probe(tmp_path, process, 14)
    assert [leak["function"] for leak in leaks] == ["remember"]


@pytest.mark.parametrize("kind, size", [("instances", 80), ("dicts", 58)])
def test_the_library_sees_pythons_objects_without_a_setting(tmp_path, kind, size):
    """`size` is the least that each of the objects has of its own, and not from the free lists."""
    require("bpf")
    path = tmp_path / "heap.pilot"
    script = ("/usr/bin/python3", SOURCES / "python/leak.py", kind)
    flags = ("-t", "heap", "--heap-interval", "4KiB", "-d", "3s", "-o", path)
    pilotlight("record", *flags, "--", *script)
    functions = [f"{name}_[j]" for name in ("remember", "churn_briefly")]
    kept, churned = map(
        by_function(path, "heap", functions, "--from", "+2s").__getitem__, functions
    )
    assert kept > 2500 * size
    assert churned < kept / 5
