"""`up`: real services, the three processes, crashes, and what it refuses."""

import json
import math
import os
import re
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from support.capture import NOBODY, by_label, cpu_seconds, folded, running, share, total
from support.cli import PILOTLIGHT, Server, pilotlight, pilotlight_json, refusal, wait_for
from support.machine import require, samples_with_bpf
from support.workloads import build_workload


@pytest.fixture(autouse=True)
def can_capture():
    require("bpf")


def samples(source, *flags):
    done = pilotlight("top", source, "--json", *flags, status=None)
    return done.returncode == 0 and json.loads(done.stdout)["samples"] or 0


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_debians_redis_and_sqlite_come_out_whole(tmp_path):
    query = "with recursive n(i) as (select 1 union all select i + 1 from n limit 300000) "
    query += "select count(distinct hex(randomblob(8))) from n"
    script = f"""
        redis-server --port 0 --unixsocket redis.sock --save '' & read go
        redis-benchmark -s redis.sock -t set,get,lpush -P 16 -l -q &
        while sqlite3 :memory: '{query}'; do :; done"""
    quiet = {"cwd": tmp_path, "stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with running("unshare", "--pid", "--fork", "--kill-child", "sh", "-c", script, **quiet) as load:
        wait_for((tmp_path / "redis.sock").exists)
        flags = ("-F", 499, "--overhead-budget", "50%", "--data", tmp_path / "data")
        with Server("up", "-p", load.pid, *flags) as up:
            load.stdin.write(b"go\n")
            load.stdin.flush()
            programs = ('{exe="redis-server"}', '{exe="sqlite3"}')
            wait_for(lambda: all(samples(up.url, "--where", each) > 1000 for each in programs), 180)
            with urllib.request.urlopen(up.url) as page:
                assert b"Pilotlight" in page.read()
            assert up.stop(signal.SIGINT) == 0
    for program, function in zip(programs, ("aeMain", "sqlite3_step")):
        stacks = folded(tmp_path / "data", "--where", program)
        assert share(stacks, r"^\[cut") <= 0.005
        assert share(stacks, f";__libc_start_main;.*;{function};") > 0.95
    assert "redis-server" in by_label(tmp_path / "data", "service_name")


def test_what_a_query_showed_survives_kill_9(tmp_path):
    data = tmp_path / "data"
    with running(build_workload("shares.c"), 600) as program:
        with Server("up", "-p", program.pid, "--data", data) as up:
            wait_for(lambda: samples(up.url))
            assert samples_with_bpf(up.process.pid)
            shown = folded(up.url)
            others = children(up.process.pid)
            up.stop(signal.SIGKILL)
        wait_for(lambda: all(map(has_ended, others)), 10, "the other processes to end")
        kept = folded(data)
        assert all(kept[stack] >= value for stack, value in shown.items())
        with Server("up", "-p", program.pid, "--data", data) as again:
            assert total(again.url) >= sum(shown.values())


def test_go_pprof_ranks_our_export_as_we_do(tmp_path):
    recording, exported = tmp_path / "r.pilot", tmp_path / "r.pb.gz"
    pilotlight("record", "-F", 999, "-o", recording, "--", build_workload("shares.c"), 1)
    pilotlight("export", recording, "-o", exported)
    command = ["go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", exported]
    table = subprocess.check_output(command, text=True)
    rows = re.findall(r"^ *\S+ +\S+% +\S+% +(\d+)ns +\S+% +(\S+)", table, re.MULTILINE)
    theirs = {name: value for value, name in rows[:3]}
    ours = {row["name"]: row["total"] for row in pilotlight_json("top", recording, "-n", 0)["rows"]}
    assert next(iter(theirs)) == next(iter(ours)) == "spin"
    assert all(int(value) == ours[name] for name, value in theirs.items())


def test_the_server_runs_without_privileges_as_the_user_who_ran_sudo(open_folder):
    environment = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"}
    with Server("up", "-p", os.getpid(), "--data", open_folder / "data", env=environment) as up:
        status = Path(f"/proc/{children(up.process.pid)[0]}/status").read_text()
        assert re.search(r"Uid:(\t65534){4}", status)
        assert re.findall(r"Cap(?:Prm|Eff|Bnd):\t(\w+)", status) == ["0" * 16] * 3
    assert (open_folder / "data").stat().st_uid == 65534


def test_it_ends_if_its_server_dies(tmp_path):
    with Server("up", "-p", os.getpid(), "--data", tmp_path / "data") as up:
        os.kill(children(up.process.pid)[0], signal.SIGKILL)
        assert up.process.wait(60) == 1
        assert "ended unexpectedly" in up.log()


def test_over_its_budget_it_samples_less_and_keeps_the_total(tmp_path, approx_cpu):
    path, log = tmp_path / "r", tmp_path / "log"
    burner = ("taskset", "-c", 0, build_workload("stacks.c"), "plain", 600)
    with running(*burner) as program:
        wait_for(lambda: cpu_seconds(program.pid) > 0.05)
        flags = ("-p", program.pid, "-F", 4999, "--overhead-budget", "0.0005%", "-o", path)
        with log.open("w") as errors, running(PILOTLIGHT, "record", *flags, stderr=errors) as run:
            wait_for(lambda: "sampling less" in log.read_text(), what="the rate to fall")
            start, before = time.time(), cpu_seconds(program.pid)
            time.sleep(3.5)
            end, used = time.time(), cpu_seconds(program.pid) - before
            run.terminate()
            assert run.wait(60) == 0
    window = ("--from", f"{start:.3f}", "--to", f"{end:.3f}")
    assert samples(path, *window) < 0.2 * used * 4999
    # Ticks end up 50 ms apart, and each may find another program on the CPU.
    error = math.sqrt(max(end - start - used, 0.05) * 0.05) / used
    assert total(path, *window) == approx_cpu(used * 1e9, rel=min(0.04 + 4 * error, 0.35))
    check = pilotlight_json("check", path, status=None)
    assert "cpu_mismatch" not in [warning["kind"] for warning in check["warnings"]]


def test_refusals_say_what_to_do(tmp_path, open_folder):
    up = ("up", "-p", os.getpid(), "--listen")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "--listen" in refusal(*up, address, "--data", tmp_path / "unused")
    assert "no process" in refusal("up", "-p", 4194303, "--data", tmp_path / "unused")
    assert not (tmp_path / "unused").exists()
    with Server("up", "-p", os.getpid(), "--data", tmp_path / "data"):
        assert "--data" in refusal(*up, "127.0.0.1:0", "--data", tmp_path / "data")
    assert "cannot create /proc/data" in refusal(*up, "127.0.0.1:0", "--data", "/proc/data")
    (tmp_path / "closed").mkdir(0o555)
    assert "Permission denied; " in refusal(*up, "127.0.0.1:0", "--data", tmp_path / "closed")
    done = subprocess.run(
        [*NOBODY, open_folder / "pilotlight", "record", "-p", str(os.getpid())],
        cwd=open_folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "sudo" in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_stop_is_a_gap_and_a_blocked_thread_a_band(tmp_path):
    with running("sleep", "600") as sleeper:
        for _ in range(2):
            with Server("up", "-p", sleeper.pid, "--data", tmp_path):
                time.sleep(2.5)
            time.sleep(2)
    history = pilotlight_json("history", tmp_path, "-t", "offcpu", "--step", "500ms")
    points = history["series"][0]["points"]
    runs = "".join("-" if point["value"] is None else "#" for point in points)
    assert re.fullmatch("#{4,}-{2,}#{4,}", runs)
    # The steps next to each start and stop hold the moments of attaching and detaching.
    inner = [found.start() + 2 for found in re.finditer("(?=#####)", runs)]
    assert inner and [points[at]["value"] for at in inner] == pytest.approx(
        [0.5e9] * len(inner), rel=0.05
    )
    assert "was not running" in pilotlight("top", tmp_path, "-t", "offcpu").stderr
