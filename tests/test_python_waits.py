"""The machine's own CPython shows what its threads and tasks wait for."""

import subprocess

import pytest

from support import python_waits
from support.capture import running, total
from support.cli import pilotlight
from support.cpython import PROGRAMS
from support.machine import require

PYTHON = "/usr/bin/python3"


@pytest.fixture(scope="module")
def locks(tmp_path_factory):
    return python_waits.record_locks(tmp_path_factory.mktemp("locks"), PYTHON)


@pytest.mark.parametrize("lock, waiter, holder", python_waits.LOCKS)
def test_a_lock_has_its_name_waiters_and_holder(locks, lock, waiter, holder):
    python_waits.check_lock(*locks, lock, waiter, holder)


def test_only_threads_without_a_job_are_idle(locks):
    python_waits.check_rest(locks[0])


def test_the_collector_has_a_frame(locks):
    python_waits.check_collection(locks[0])


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_tasks_wait_with_their_own_stacks(tmp_path, loop):
    python_waits.check_tasks(*python_waits.record_tasks(tmp_path, "env", f"LOOP={loop}", PYTHON))


def test_many_tasks_are_counted_from_a_sample(tmp_path):
    require("waits")
    with running(PYTHON, PROGRAMS / "tasks.py", 120, 20000, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        pilotlight("record", "-t", "tasks", "-p", program.pid, "-d", "2s", "-o", tmp_path / "r")
    assert total(tmp_path / "r", "-t", "tasks", "--focus", "^doze$") == pytest.approx(
        20000, rel=0.2
    )
