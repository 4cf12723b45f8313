"""Generated code that is named through perf's map files and jitdump."""

import os
import shutil
import subprocess

import pytest

from support.capture import NOBODY, OWN_PID_NAMESPACE, assert_share, folded, record, share
from support.cli import pilotlight_json
from support.machine import require
from support.workloads import build_workload


@pytest.fixture
def tiny_jit():
    return build_workload("jit/tiny_jit.c")


def boxed(*command):
    """With its own process ids, and a /tmp that goes away with it."""
    require("namespaces")
    script = 'exec 3<"$0" && mount -t tmpfs none /tmp && cat <&3 >/tmp/program'
    script += ' && chmod +x /tmp/program && exec "$@"'
    return (*OWN_PID_NAMESPACE, "sh", "-c", script, *command)


def assert_names_follow_phases(recording, at_least):
    for phase, name, other in [("early", "first", "second"), ("late", "second", "first")]:
        stacks = folded(recording, "--focus", f"^{phase}$")
        assert_share(stacks, rf"^_start;.*;main;.*{phase};.*{name} name_\[j\]", at_least)
        assert share(stacks, f"{other} name") == 0


def test_a_later_line_of_a_map_renames_only_later_samples(tmp_path, tiny_jit):
    # Samples that are still on their way when the line is read lose their name.
    assert_names_follow_phases(record(tmp_path, tiny_jit, "map", 2), 0.75)


@pytest.mark.parametrize("kind, user", [("plain", ()), ("plain", NOBODY), ("memfd", ())])
def test_a_map_in_a_container(tmp_path, tiny_jit, kind, user):
    recording = record(tmp_path, *boxed(tiny_jit, *user, "/tmp/program", kind, 0.7))
    assert_share(folded(recording, "--focus", "^early$"), r"first name_\[j\]", 0.9)


def test_an_ordinary_user_gets_names_without_bpf(open_folder, tiny_jit):
    require("root", "perf_event_paranoid=2")
    shutil.copy(tiny_jit, open_folder)
    command = (*NOBODY, "./pilotlight", "record", "-F", "499", "--", "./tiny_jit", "dump", "0.4")
    subprocess.run(
        command, cwd=open_folder, env={**os.environ, "HOME": str(open_folder)}, check=True
    )
    assert_names_follow_phases(open_folder / "profile.pilot", 0.9)


@pytest.mark.parametrize("flaw", ["foreign", "stale", "hardlink", "symlink", "fifo"])
def test_a_map_that_is_not_the_processes_own_is_ignored(tmp_path, tiny_jit, flaw):
    stacks = folded(record(tmp_path, *boxed(tiny_jit, "/tmp/program", flaw, 0.3)))
    assert share(stacks, "anonymous code") > 0.85 and share(stacks, "first name") == 0


def test_a_dump_gives_names_by_time_and_lines(tmp_path, tiny_jit):
    recording = record(tmp_path, tiny_jit, "dump", 0.5, cwd=tmp_path)
    assert_names_follow_phases(recording, 0.9)
    rows = pilotlight_json("top", recording, "--by", "line", "-n", 2)["rows"]
    assert sorted(row["name"].rsplit("script.toy:")[-1][:2] for row in rows) == ["11", "21"]
