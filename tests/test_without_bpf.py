"""Plain perf events, for an ordinary user or without BPF. Also `stat` and `doctor`."""

import json
import os
import re
import shutil
import subprocess

import pytest

from support.capture import (
    NOBODY,
    OWN_PID_NAMESPACE,
    assert_share,
    by_label,
    folded,
    own_timings,
    record,
    running,
    share,
    total,
)
from support.cli import PILOTLIGHT, pilotlight, pilotlight_json, refusal, wait_for
from support.machine import has, require
from support.workloads import build_workload


@pytest.fixture
def as_nobody(open_folder):
    """The start of a command line that runs in `open_folder` as an ordinary user."""
    require("root", "perf_event_paranoid=2")
    for source in ("shares.c", "stacks.c"):
        shutil.copy(build_workload(source), open_folder)
    return ("env", "-C", open_folder, f"HOME={open_folder}", *NOBODY)


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)


def test_an_ordinary_user_records_their_own_program(open_folder, as_nobody, approx_cpu):
    done = run(*as_nobody, "./pilotlight", "record", "-F", 499, "--", "./shares", 3)
    assert done.returncode == 0 and "user mode only" in done.stderr
    stacks = folded(open_folder / "profile.pilot")
    assert share(stacks, ";main;sixty") == pytest.approx(0.6, abs=0.04)
    assert_share(stacks, "^_start;", 0.995)
    # Half of the ticks are kept at random, which gives an error of 2%.
    assert sum(stacks.values()) == approx_cpu(3e9, rel=0.1)


def test_an_ordinary_user_needs_little_locked_memory(open_folder):
    require("root", "perf_event_paranoid=2")
    shutil.copy(build_workload("stacks.c"), open_folder)
    user = 20_000 + os.getpid() % 40_000  # All of a user's processes share the allowance.
    limited = ("prlimit", "--memlock=65536", "setpriv", f"--reuid={user}")
    command = ("./pilotlight", "record", "--cache-dir=", "--", "./stacks", "plain", "0.5")
    subprocess.run([*limited, *command], cwd=open_folder, check=True)
    assert_share(folded(open_folder / "profile.pilot"), ";main;plain;leaf", 0.8)


def test_an_ordinary_user_sees_short_processes(open_folder, as_nobody, approx_cpu):
    spawn = ("./stacks", "spawn_many", 0, 300, "./stacks", "timed", 0.004)
    done = run(*as_nobody, "./pilotlight", "record", "-F", 249, "--", *spawn)
    assert done.returncode == 0
    in_leaf = total(open_folder / "profile.pilot", "--focus", "^leaf$")
    # 300 random samples have an error of 5%.
    assert in_leaf == approx_cpu(own_timings(done.stdout)["cpu"], rel=0.23)


def test_an_ordinary_user_runs_up_on_their_processes(open_folder, as_nobody):
    script = (
        "./shares 600 & ./pilotlight up --listen 127.0.0.1:0 2>log & sleep 1; ./stacks plain 600"
    )
    # Changing the user would cancel the signal that ends the namespace, so root stays its first.
    namespace = (*OWN_PID_NAMESPACE, "sh", "-c", '"$@"; exit', "sh")
    with running(*namespace, *as_nobody, "sh", "-c", script):
        log = open_folder / "log"
        url = wait_for(
            lambda: log.exists() and re.search(r"listening on (\S+)\n", log.read_text())
        )[1]
        wait_for(
            lambda: "stacks" in pilotlight("top", url, "--by", "label:exe", status=None).stdout
        )
        assert {"shares", "stacks"} <= set(by_label(url, "exe"))
        assert len(re.findall("not collecting offcpu.*sudo", log.read_text())) == 1


def test_a_type_that_needs_root_is_an_error_when_named(as_nobody):
    done = run(*as_nobody, "./pilotlight", "record", "-t", "cpu,offcpu", "--", "true")
    assert done.returncode == 1 and re.fullmatch(r".*cannot collect offcpu: .*sudo\n", done.stderr)


def test_doctor_gives_a_remedy_for_each_gap(as_nobody):
    doctor = "exec ./pilotlight doctor --json -p $$"
    checks = json.loads(run(*as_nobody, "sh", "-c", doctor).stdout)["checks"]
    by_name = {check["name"]: check for check in checks}
    assert by_name["perf_events"]["ok"] and "sudo" in by_name["bpf"]["remedy"]
    assert all(check["ok"] or (check["cost"] and check["remedy"]) for check in checks)


def test_root_can_do_without_bpf(tmp_path, approx_cpu):
    with running(build_workload("shares.c"), 60):
        command = (build_workload("stacks.c"), "forked", 1)
        recording = record(tmp_path, *command, flags=("--no-bpf", "-F", 499))
    assert_share(folded(recording), "^_start;.*;main;forked;leaf")
    assert total(recording) == approx_cpu(1e9, rel=0.1)


def test_an_old_kernel_gets_perf_events_and_a_note(tmp_path):
    require("bpf")
    command = ("-o", tmp_path / "r", "--", build_workload("stacks.c"), "plain", 0.3)
    done = run("setarch", "--uname-2.6", PILOTLIGHT, "record", "-F", 499, *command)
    assert re.match(r".*plain perf events.*Linux 2\.6\.\d+ is too old.*\n", done.stderr)
    assert_share(folded(tmp_path / "r"), "^_start;.*;main;plain;leaf")


def test_stat_counts_and_says_what_the_machine_lacks(approx_cpu):
    require("kernel_stacks")
    command = ("--", build_workload("stacks.c"), "forked", 0.5)
    report = json.loads(pilotlight("stat", "--json", *command).stdout)
    counters = {counter["name"]: counter for counter in report["counters"]}
    assert counters["task-clock"]["value"] == approx_cpu(0.5e9, rel=0.05)
    assert counters["page-faults"]["value"] > 20 and counters["context-switches"]["value"] > 0
    if has("hardware_counters"):
        assert report["ipc"] > 0
    else:
        assert (
            counters["cycles"]["value"] is None
            and "no such counter" in counters["cycles"]["reason"]
        )
    assert "task-clock" in pilotlight("stat", "--", "sh", "-c", "exit 5", status=5).stdout


def test_a_hardware_event_is_sampled_or_refused_by_name(tmp_path):
    require("bpf")
    command = (build_workload("stacks.c"), "plain", 0.5)
    if not has("hardware_counters"):
        assert "cannot sample 'cycles'" in refusal(
            "record", "-t", "cycles", "-o", tmp_path / "r", "--", *command
        )
        return
    recording = record(tmp_path, *command, flags=("-t", "cycles", "-F", 499))
    assert pilotlight_json("top", recording)["type"] == "cycles"
    assert_share(folded(recording), "^_start;.*;main;plain;leaf", 0.9)
