"""A clean run proves something only if a fault in any of the processes would have been seen."""

import contextlib
import os
import signal
import socket
from pathlib import Path

from support.capture import running
from support.cli import PILOTLIGHT, Server, wait_for
from support.machine import require
from support.sanitizers import SANITIZERS
from support.workloads import build_workload


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def confined_child(pid):
    with contextlib.suppress(OSError):  # It has ended.
        for child in children(pid):
            status = Path(f"/proc/{child}/status").read_text()
            confined = "pilotlight-sym" in status and "NoNewPrivs:\t1" in status
            if confined and "State:\tZ" not in status:
                return child
    return None


def test_capture_and_its_unprivileged_server_report(open_folder, sanitizer_reports):
    require("bpf")
    environment = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"}
    for pick, function in ((lambda pid: pid, "RunToEnd"), (lambda pid: children(pid)[0], "Fork")):
        with Server("up", "-p", os.getpid(), "--data", open_folder / "data", env=environment) as up:
            os.kill(pick(up.process.pid), signal.SIGABRT)
            up.process.wait(120)
        assert f"SinkProcess::{function}" in sanitizer_reports.take()


def test_the_worker_reports_from_its_sandbox(tmp_path, sanitizer_reports):
    require("bpf")
    program = build_workload("shares.c", "-s", "-Wl,--build-id=0x5a171e5a171e5a17")
    # The worker waits for the debug file, for as long as this server says nothing.
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(180)
        environment = os.environ | {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
        }
        command = (PILOTLIGHT, "record", "--cache-dir", "", "--", program, 0.5)
        with running(*command, cwd=tmp_path, env=environment) as recorder, server.accept()[0]:
            worker = wait_for(lambda: confined_child(recorder.pid), what="the worker")
            os.kill(worker, signal.SIGABRT)
            wait_for(lambda: confined_child(recorder.pid) != worker, what="its end")
    report = sanitizer_reports.take()
    assert f"=={worker}==ERROR" in report
    # To unwind from a signal, the thread sanitizer would have to read /proc.
    assert "thread" in SANITIZERS or "RunWorkerIfAsked" in report
