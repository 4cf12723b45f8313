"""When memory runs out, the profiler goes before what it profiles."""

import configparser
import os
from pathlib import Path

import pytest

from support.capture import running
from support.cli import PILOTLIGHT, ROOT, Server, pilotlight, wait_for
from support.machine import require


def scores(pid):
    """Those of a process and of its first child, which is not a symbol worker."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {int(Path(f"/proc/{each}/oom_score_adj").read_text()) for each in (pid, *children[:1])}


def test_serve_is_the_oom_killers_first_choice(tmp_path):
    with Server("serve", "--data", tmp_path / "data") as server:
        assert scores(server.process.pid) == {1000}


def test_so_are_both_processes_of_up_and_of_an_agent(tmp_path):
    require("bpf")
    with Server("up", "-p", os.getpid(), "-t", "cpu", "--data", tmp_path / "data") as up:
        assert scores(up.process.pid) == {1000}
        flags = ("-p", os.getpid(), "-t", "cpu", "--server", up.url, "--spool", tmp_path / "spool")
        with running(PILOTLIGHT, "agent", *flags) as agent:
            wait_for((tmp_path / "spool").exists)
            assert scores(agent.pid) == {1000}


def test_a_recorded_command_keeps_its_own_score(tmp_path):
    require("bpf")
    script = "cat /proc/self/oom_score_adj /proc/$PPID/oom_score_adj"
    done = pilotlight("record", "-o", tmp_path / "r", "--", "sh", "-c", script)
    assert done.stdout.split()[:2] == [Path("/proc/self/oom_score_adj").read_text().strip(), "1000"]


@pytest.mark.parametrize("name", ["up", "agent", "serve"])
def test_the_units_bound_memory_and_restart(name):
    unit = configparser.RawConfigParser()
    unit.read(ROOT / f"packaging/systemd/pilotlight-{name}.service")
    service = unit["Service"]
    assert service["MemoryMax"] in ("1G", "2G", "4G")
    assert (service["OOMScoreAdjust"], service["Restart"]) == ("1000", "on-failure")
