"""A symbol worker that is killed, as by the OOM killer, is tried again."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.capture import folded, require, running
from support.cli import PILOTLIGHT, pilotlight, wait_for
from support.workloads import build_workload

WHOLE = "_start;__libc_start_main;__libc_start_call_main;main;plain;leaf"


def kill_workers(recorder, count):
    """Kills the first `count` children of `recorder`, which are all workers."""
    killed = set()
    deadline = time.monotonic() + 60
    while len(killed) < count and time.monotonic() < deadline:
        for children in Path(f"/proc/{recorder.pid}/task").glob("*/children"):
            for pid in {int(word) for word in children.read_text().split()} - killed:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                killed.add(pid)


def whole_time(path):
    if pilotlight("top", path, status=None).returncode != 0:
        return 0
    return sum(value for stack, value in folded(path).items() if stack.startswith(WHOLE))


# Three kills in a row use up the immediate retries.
@pytest.mark.parametrize("kills", [2, 4])
def test_stacks_are_whole_after_workers_are_killed(tmp_path, kills):
    require("bpf")
    path = tmp_path / "p.pilot"
    with running(build_workload("stacks.c"), "plain", 120) as program:
        command = (PILOTLIGHT, "record", "-p", program.pid, "--cache-dir", "", "-o", path)
        with running(*command, stderr=subprocess.PIPE, text=True) as recorder:
            kill_workers(recorder, kills)
            wait_for(lambda: whole_time(path) > 0, 30, "whole stacks")
            recorder.terminate()
            log = recorder.communicate(timeout=60)[1]
    assert "the symbol worker was killed by SIGKILL; trying again" in log
