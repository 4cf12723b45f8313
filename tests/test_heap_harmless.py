"""Programs do the same with libpilotlight-heap.so as without, even if the profiler is killed."""

import contextlib
import os
import re
import signal
import subprocess

import pytest

from support.cli import PILOTLIGHT, wait_for
from support.heap import ALLOCATORS, LIBRARY, plugin, preloading
from support.machine import require, skip_for_lack_of
from support.workloads import SOURCES, build_workload

# Each command says "half" on standard error midway.
PYTHON = """
import ctypes, hashlib, json, multiprocessing, sys
from concurrent.futures import ThreadPoolExecutor

def digest(seed):
    table = {str(key): [seed] * (key % 50) for key in range(3000)}
    return hashlib.sha256(json.dumps(json.loads(json.dumps(table))).encode()).hexdigest()

with ThreadPoolExecutor(3) as threads:
    print(list(threads.map(digest, range(6))), flush=True)
print("half", file=sys.stderr, flush=True)
with multiprocessing.Pool(2) as children:
    print(children.map(digest, range(6)))
"""
GCC = f"""
compile() {{ "$1" -O2 -S -o - "{SOURCES}/$2"; }}
compile gcc heap_stress.c && echo half >&2 && compile g++ heap_plugin.cc
"""
REDIS = """
redis-server --port 0 --unixsocket redis.sock --enable-debug-command yes --save '' >/dev/null &
ask() { redis-cli -s redis.sock "$@"; }
until ask ping >/dev/null 2>&1; do sleep 0.05; done
ask debug populate 30000 key 200
ask bgsave
echo half >&2
ask eval "for i = 1, 20000 do redis.call('append', 'key:' .. i, string.rep(i, 20)) end" 0
ask eval "for i = 1, 5000 do redis.call('unlink', 'key:' .. 3 * i) end" 0
ask debug digest
ask shutdown nosave
wait
"""


def stress():
    return [build_workload("heap_stress.c", "-lm"), plugin(), "20"]


PROGRAMS = {
    "stress": stress,
    "python": lambda: ["/usr/bin/python3", "-c", PYTHON],
    "gcc": lambda: ["sh", "-c", GCC],
    "redis": lambda: ["sh", "-c", REDIS],
}


def output_of(command, folder, kill_halfway=False, **options):
    """What the command and its descendants print, up to the last one's end."""
    folder.mkdir()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes, **options)
    try:
        if kill_halfway:
            wait_for(lambda: process.stderr.readline() in ("half\n", ""))
            process.kill()
        output, errors = process.communicate(timeout=120)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert kill_halfway or process.returncode == 0, errors
    assert output, errors
    return output


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_are_the_same(tmp_path, name):
    command = PROGRAMS[name]()
    expected = output_of(command, tmp_path / "plain")
    assert output_of(command, tmp_path / "alone", env=preloading(LIBRARY)) == expected
    for way, flags in {"bpf": [], "breakpoints": ["--no-bpf"]}.items():
        require(way)
        record = [PILOTLIGHT, "record", "-t", "heap", "--heap-interval", "32KiB", *flags, "--"]
        assert output_of(record + command, tmp_path / way, kill_halfway=True) == expected


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_allocator_stands_dense_sampling(tmp_path, allocator):
    environment = preloading(LIBRARY, *ALLOCATORS[allocator]) | {"PILOTLIGHT_HEAP_INTERVAL": "1K"}
    expected = output_of(stress(), tmp_path / "plain")
    assert output_of(stress(), tmp_path / "sampled", env=environment) == expected


def test_the_library_needs_only_an_old_libc():
    dynamic = subprocess.check_output(["readelf", "-dV", LIBRARY], text=True)
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) == {"libc.so.6", "libdl.so.2"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", dynamic))) <= 28
    assert "PATH" not in dynamic


@pytest.mark.parametrize(
    "compiler, flag",
    [("musl-gcc", "-O2"), ("gcc", "-fsanitize=address"), ("gcc", "-fsanitize=thread")],
)
def test_a_program_that_it_was_not_made_for_still_runs(compiler, flag):
    program = build_workload("heap_volumes.c", flag, compiler=compiler)
    if subprocess.run([program], capture_output=True).returncode != 0:
        skip_for_lack_of(f"what a program from {compiler} {flag} needs to run")
    done = subprocess.run([program, "12"], env=preloading(LIBRARY), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
