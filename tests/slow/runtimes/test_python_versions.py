"""Every version of CPython from conda-forge, and pyenv's shared builds where there are any."""

import re
from pathlib import Path

import pytest

from support import cpython, python_waits
from support.capture import record
from support.cli import pilotlight
from support.conda import conda_prefix

VERSIONS = [f"3.{minor}" for minor in range(9, 15)]
PYENV = Path.home() / ".pyenv" / "versions"
SHARED = sorted(path for path in PYENV.glob("3.*") if re.match(r"3\.(9|1[0-4])\.\d+$", path.name))


@pytest.fixture(scope="module", params=VERSIONS + [f"pyenv-{path.name}" for path in SHARED])
def python(request):
    if request.param in VERSIONS:
        return conda_prefix(f"python={request.param}") / "bin" / "python3"
    return PYENV / request.param.removeprefix("pyenv-") / "bin" / "python3"


@pytest.fixture(scope="module")
def phases(tmp_path_factory, python):
    return cpython.record_phases(tmp_path_factory.mktemp("phases"), python, *cpython.PHASES)


def test_known_chains(phases):
    shares = {thread: cpython.chain_share(phases, thread)[0] for thread in cpython.CHAINS}
    print(", ".join(f"{thread} {share:.1%}" for thread, share in shares.items()))
    for thread in cpython.CHAINS:
        cpython.check_chain(phases, thread)


def test_files_and_lines(phases):
    cpython.check_lines(phases)


def test_a_reused_address_never_has_the_old_name(tmp_path, python):
    cpython.check_reused_addresses(tmp_path, python)


def test_waiting_for_the_gil_is_lock_contention(tmp_path, python):
    cpython.check_gil(tmp_path, python)


def test_locks_rest_and_the_collector(tmp_path, python):
    recording, own = python_waits.record_locks(tmp_path, python)
    for lock in python_waits.LOCKS:
        python_waits.check_lock(recording, own, *lock)
    python_waits.check_rest(recording)
    python_waits.check_collection(recording)


def test_tasks_wait_with_their_own_stacks(tmp_path, python):
    python_waits.check_tasks(*python_waits.record_tasks(tmp_path, python))


@pytest.mark.parametrize("version", ["3.13", "3.14"])
def test_free_threaded_builds_have_their_frames(tmp_path, version):
    python = conda_prefix(f"python-freethreading={version}") / "bin" / "python3"
    recording = cpython.record_phases(tmp_path, python, *cpython.PHASES)
    for thread in cpython.CHAINS:
        cpython.check_chain(recording, thread)
    cpython.check_lines(recording)
    cpython.check_reused_addresses(tmp_path, python)


def test_an_older_version_is_refused(tmp_path):
    python = conda_prefix("python=3.8") / "bin" / "python3"
    recording = record(tmp_path, python, "-c", "sum(range(5 * 10**7))")
    assert "older than 3.9" in pilotlight("check", recording, status=None).stdout
