"""What the kernel says of every process's memory: rss, limits and kills."""

import os
import subprocess
from pathlib import Path

import pytest

from support.capture import by_label, running, total
from support.cli import pilotlight, pilotlight_json
from support.heap import MIB
from support.machine import require, skip_for_lack_of

PYTHON = "/usr/bin/python3"


@pytest.fixture
def limited():
    """A shell command that joins a cgroup of 64 MiB without swap."""
    require("bpf")
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    paths = dict(line.split(":", 2)[1:] for line in lines)
    if "memory" in paths:
        parent = Path("/sys/fs/cgroup/memory" + paths["memory"])
        settings = {"memory.limit_in_bytes": 64 * MIB, "memory.swappiness": 0}
    else:
        parent = Path("/sys/fs/cgroup")  # In v2, a cgroup with processes cannot limit children.
        settings = {"memory.max": 64 * MIB, "memory.swap.max": 0}
    cgroup = parent / f"pilotlight-test-{os.getpid()}"
    if not os.access(parent / "cgroup.procs", os.W_OK):
        skip_for_lack_of("writable memory cgroups")
    cgroup.mkdir()
    try:
        if not (cgroup / next(iter(settings))).exists():
            skip_for_lack_of("the memory controller")
        for name, value in settings.items():
            if (cgroup / name).exists():
                (cgroup / name).write_text(str(value))
        yield f"echo 0 > {cgroup}/cgroup.procs"
    finally:
        cgroup.rmdir()


def test_a_process_that_never_runs_has_its_resident_size(tmp_path):
    require("bpf")
    script = "import time; held = b'x' * (50 << 20); print(flush=True); time.sleep(600)"
    path = tmp_path / "r"
    with running(PYTHON, "-c", script, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        pilotlight("record", "-t", "rss", "-p", process.pid, "-d", "0.5s", "-o", path)
        pages = Path(f"/proc/{process.pid}/statm").read_text().split()
    resident, shared = (int(each) * os.sysconf("SC_PAGESIZE") for each in pages[1:3])
    assert total(path) == pytest.approx(resident, rel=0.02)
    assert by_label(path, "backing")["anon"] == pytest.approx(resident - shared, rel=0.02)


def test_a_limit_and_a_kill_for_memory_are_stored(tmp_path, limited):
    greedy = "import time; held = b'x' * (20 << 20); time.sleep(2.5); held = b'x' * (200 << 20)"
    script = f'({limited}; exec {PYTHON} -c "{greedy}"); sleep 9 & kill -9 $!; sleep 0.1'
    path = tmp_path / "r"
    pilotlight("record", "-o", path, "--", "sh", "-c", script)
    kills = by_label(path, "exe", "-t", "__oom_kills")
    assert [(name[:6], count) for name, count in kills.items()] == [("python", 1)]
    assert 50 * MIB < total(path, "-t", "__oom_peak") < 90 * MIB
    assert total(path, "-t", "__memory_limit") == pytest.approx(64 * MIB, rel=0.01)
    assert 4 * MIB < total(path, "-t", "__memory_used") < 64 * MIB
    findings = pilotlight_json("findings", path)["findings"]
    (kill,) = (finding for finding in findings if finding["kind"] in ("oom", "leak"))
    assert "killed process" in kill["summary"]
