"""`compare`, on real commands."""

import signal
import subprocess

import pytest

from support.capture import running
from support.cli import PILOTLIGHT, pilotlight, pilotlight_json, refusal, wait_for
from support.machine import require
from support.sanitizers import SLOWDOWN
from support.workloads import build_workload


@pytest.fixture(autouse=True)
def bpf():
    require("bpf")


def stages(factor):
    return f"{build_workload('stages.c')} {factor}"


def test_the_function_that_grew_is_named_and_trips_the_gate():
    flags = ["--max-time", f"{20 * SLOWDOWN}s", "--fail-above", "2%"]
    diff = pilotlight_json("compare", stages(1), stages(2), *flags, status=3)
    worst = max(diff["rows"], key=lambda row: row["impact"] or 0)
    assert (worst["name"], worst["verdict"]) == ("encode", "more")
    assert 0.6 < worst["change"]["value"] < 1.5
    assert diff["base"]["runs"] == diff["new"]["runs"] >= 2


def test_the_sides_take_turns_and_what_is_hidden_is_said(tmp_path):
    log = tmp_path / "log"
    sides = [f"{stages(1)}; echo noise; printf {side} >>{log}" for side in "bn"]
    text = pilotlight("compare", *sides, "--max-time", "4s", "--markdown").stdout
    assert text.startswith("### `cpu`") and "could still be hidden" in text
    assert "bnb" in "".join(a for a, b in zip(log.read_text(), log.read_text()[1:]) if a != b)


def test_waiting_can_be_compared():
    flags = ["-t", "offcpu", "--max-time", "4s", "--by", "label:exe"]
    diff = pilotlight_json("compare", "sleep 0.02", "sleep 0.06", *flags)
    assert 1 < diff["overall"]["value"] < 3


def test_a_command_that_fails_is_named_with_what_it_said():
    said = refusal("compare", "true", "echo no such table >&2; exit 7")
    assert "the new command" in said and "status 7: no such table" in said


def test_a_command_that_never_ends_and_a_gauge_are_refused():
    assert "--max-time" in refusal("compare", "sleep 600", "true", "--max-time", "1s")
    assert "-t alloc" in refusal("compare", "true", "true", "-t", "heap", status=2)


def test_a_run_that_hangs_passes_no_gate(tmp_path):
    log = tmp_path / "log"
    hangs = f"sleep 0.11; echo >>{log}; [ $(wc -l <{log}) -lt 5 ] || sleep 600"
    assert "the new command hung" in refusal("compare", "true", hangs, "--max-time", "6s")


def test_a_signal_ends_the_command_and_passes_no_gate(tmp_path):
    pid = tmp_path / "pid"
    command = [PILOTLIGHT, "compare", "true", f"sleep 600 & echo $! >{pid}; wait"]
    with running(*command, stderr=subprocess.DEVNULL) as compare:
        number = wait_for(lambda: pid.exists() and pid.read_text().strip())
        compare.send_signal(signal.SIGTERM)
        assert compare.wait(30) != 0

    def has_ended():
        state = subprocess.run(["ps", "-o", "stat=", "-p", number], capture_output=True).stdout
        return state.strip()[:1] in (b"", b"Z")

    wait_for(has_ended, 10, "the command to end")
