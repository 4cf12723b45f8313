"""The machine's own CPython shows its functions, in their order among native frames."""

import subprocess
import time

import pytest

from support import cpython
from support.capture import NOBODY, OWN_PID_NAMESPACE, assert_share, record, running, share
from support.cli import BUILD, pilotlight, pilotlight_json
from support.cpython import PROGRAMS, folded, in_thread
from support.machine import require
from support.workloads import build_workload

PYTHON = "/usr/bin/python3"  # Debian's is static and stripped, and built with PGO.
BUSY = """
import sys, time
def inner():
    for _ in range(1000000): pass
def outer():
    while time.process_time() < float(sys.argv[1]): inner()
outer()
"""
BUSY_CHAIN = r";<module>;(.*;)?outer;(.*;)?inner(;|$)"


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phases")
    return cpython.record_phases(folder, PYTHON, *cpython.PHASES, "too-deep")


def warnings(recording):
    return {
        warning["kind"] for warning in pilotlight_json("check", recording, status=None)["warnings"]
    }


@pytest.mark.parametrize("thread", cpython.CHAINS)
def test_a_known_chain(phases, thread):
    cpython.check_chain(phases, thread)


def test_files_and_lines(phases):
    cpython.check_lines(phases)


def test_native_frames_keep_their_places(phases):
    order = r"^_start;.*;Py_BytesMain;.*;<module>;.*through_c;.*;ffi_call;.*;call_back;.*;leaf"
    assert_share(folded(phases, *in_thread("callback")), order)


def test_too_deep_a_stack_keeps_its_inner_part(phases):
    assert_share(folded(phases, *in_thread("too-deep")), r"^\[cut: too deep\];(recurse;){900}")


def test_a_reused_address_never_has_the_old_name(tmp_path):
    cpython.check_reused_addresses(tmp_path, PYTHON)


def test_waiting_for_the_gil_is_lock_contention(tmp_path):
    cpython.check_gil(tmp_path, PYTHON)


def test_a_greenlet_is_a_root(tmp_path):
    stacks = folded(cpython.record_phases(tmp_path, PYTHON, "greenlet"), *in_thread("greenlet"))
    assert_share(stacks, r"^(?!\[cut|_start).*;repeat;outer;middle;leaf")


def test_memory_and_disk(tmp_path):
    require("waits")
    written = BUILD / f"written-{tmp_path.name}"  # A temporary folder may have no disk behind it.
    try:
        flags = ("-t", "alloc,faults,disk")
        recording = record(tmp_path, PYTHON, PROGRAMS / "resources.py", written, flags=flags)
    finally:
        written.unlink(missing_ok=True)
    assert_share(folded(recording, "-t", "alloc"), ";<module>;main;allocate;", 0.88)
    assert_share(folded(recording, "-t", "faults"), ";<module>;main;allocate;", 0.88)
    assert_share(folded(recording, "-t", "disk", "--where", '{op="write"}'), ";main;write;")


def test_a_process_that_lives_for_a_second(tmp_path, phases):
    recording = record(tmp_path, PYTHON, "-c", BUSY, 1, flags=())
    assert_share(folded(recording), BUSY_CHAIN, 0.8)


def test_modules_are_named_though_their_code_is_freed_at_once(tmp_path):
    for number in range(200):
        (tmp_path / f"part{number}.py").write_text("sum(range(200000))")
    program = BUSY + "for number in range(200): __import__(f'part{number}')\ntime.sleep(0.5)"
    recording = record(
        tmp_path, PYTHON, "-B", "-c", f"import sys; sys.path[0] = '{tmp_path}'" + program, 0.5
    )
    importing = folded(recording, "--focus", "^_call_with_frames_removed$")
    assert share(importing, r"\[unread") < 0.05
    assert_share(importing, ";_call_with_frames_removed;.*;<module>", 0.8)


def test_a_running_process_in_a_virtual_environment_and_namespaces(tmp_path, open_folder):
    require("bpf")
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", "--copies", open_folder], check=True)
    python = open_folder / "bin" / "python"
    with running(*OWN_PID_NAMESPACE, *NOBODY, python, "-c", BUSY, 60) as program:
        time.sleep(0.5)
        pilotlight("record", "-p", program.pid, "-d", "3s", "-o", tmp_path / "r")
    assert_share(folded(tmp_path / "r", "--from", "+2s"), BUSY_CHAIN)


def test_walking_in_user_space(tmp_path):
    recording = cpython.record_phases(
        tmp_path, PYTHON, "callback", flags=("-F", 999, "--unwind", "user")
    )
    cpython.check_chain(recording, "callback")


def test_without_bpf_there_are_native_frames_and_a_warning(tmp_path):
    recording = record(tmp_path, PYTHON, "-c", BUSY, 0.7, flags=("-F", 999, "--no-bpf"))
    assert share(folded(recording), "inner") == 0
    assert "unread_runtime" in warnings(recording)


@pytest.mark.parametrize(
    "define, reason",
    [
        ("-DVERSION=0x036300f0", "version 3.99 is not one of"),
        ("-DVERSION=0x030e00a3", "pre-release"),
        ("-DDEBUG_BUILD", "debug build"),
        ("-DFREE_THREADED=1", "unknown way"),
        ("-DFREE_THREADED=0", "unknown way"),
    ],
)
def test_an_unknown_build_is_refused_with_the_reason(tmp_path, define, reason):
    recording = record(tmp_path, build_workload("python/unknown_build.c", define))
    assert reason in pilotlight("check", recording, status=None).stdout
    assert_share(folded(recording), ";main", 0.9)
