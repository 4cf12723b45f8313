"""Django under gunicorn, sampled by us and by py-spy at the same time."""

import contextlib
import http.client
import math
import socket
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest

from support import cpython
from support.capture import assert_share, share
from support.cli import pilotlight, pilotlight_json
from support.conda import conda_prefix
from support.cpython import folded
from support.machine import require

SECONDS = 40
Z_FOR_TEN = 2.81  # So that ten intervals hold together 95% of the time.


def get(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        client.request("GET", "/", headers={"Accept-Encoding": "gzip"})
        response = client.getresponse()
        assert response.status == 200, response.read()
        response.read()


@contextlib.contextmanager
def loaded_service():
    """The id of its one worker, which two clients keep busy."""
    finished = threading.Event()

    def load():
        while not finished.is_set():
            get(port)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        command = ["/usr/bin/python3", "-B", "-m", "gunicorn", "-b", f"fd://{descriptor}", "shop"]
        server = subprocess.Popen(command, cwd=cpython.PROGRAMS, pass_fds=[descriptor])
    clients = []
    try:
        get(port)
        clients = [threading.Thread(target=load) for _ in range(2)]
        for client in clients:
            client.start()
        yield int(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text())
    finally:
        finished.set()
        for client in clients:
            client.join()
        server.terminate()
        server.wait()


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    require("bpf")
    py_spy = conda_prefix("py-spy") / "bin" / "py-spy"
    folder = tmp_path_factory.mktemp("service")
    ours, theirs = folder / "service.pilot", folder / "py-spy.txt"
    with loaded_service() as worker:
        flags = ["-p", worker, "-d", SECONDS, "-r", 200, "-f", "raw", "-o", theirs]
        with subprocess.Popen([py_spy, "record", *map(str, flags)], stdout=subprocess.DEVNULL):
            pilotlight("record", "-F", 499, "-p", worker, "-d", f"{SECONDS}s", "-o", ours)
    return ours, theirs


def shares_of_innermost(stacks):
    """By bare name, since py-spy leaves out the class and adds the file."""
    shares, total = Counter(), stacks.total()
    for stack, value in stacks.items():
        shares[stack.rsplit(";", 1)[-1].split(" (")[0].rsplit(".", 1)[-1]] += value / total
    return shares


def test_stacks_are_whole(profiles):
    stacks = folded(profiles[0], "--from", "+1s")
    whole = r"^_start;.*;<module>;.*;Arbiter\.spawn_worker;.*;SyncWorker\.run(;|$)"
    print(f"whole, with Python's frames: {share(stacks, whole):.2%}")
    assert_share(stacks, whole, 0.98)


def test_the_top_ten_agree_with_py_spy(profiles):
    recording, text = profiles
    stacks = folded(recording, "--from", "+1s")
    ours = shares_of_innermost(cpython.only(stacks, cpython.python_functions(recording)))
    top = pilotlight_json("top", recording, "--from", "+1s")
    spied = Counter()
    for line in text.read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        spied[stack] += int(count)
    theirs = shares_of_innermost(spied)

    # py-spy goes by the wall clock, and so repeats a stack while the worker waits for a CPU.
    our_count, their_count = top["samples"], spied.total() * min(top["cores"], 1)
    print(f"{our_count} samples of ours, and {their_count:.0f} independent ones of py-spy's")
    apart = []
    for name, own in ours.most_common(10):
        pooled = (own * our_count + theirs[name] * their_count) / (our_count + their_count)
        margin = Z_FOR_TEN * math.sqrt(pooled * (1 - pooled) * (1 / our_count + 1 / their_count))
        print(f"{own:6.1%} {theirs[name]:6.1%} ±{margin:.1%} {name}")
        if abs(own - theirs[name]) > margin:
            apart.append(name)
    assert not apart
