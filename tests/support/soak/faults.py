"""The faults that are injected during the soak. After each, `up` must sample and answer again."""

import contextlib
import errno
import os
import signal
import socket
import struct
import time
import urllib.parse

from support.cli import wait_for
from support.wire import request
from support.workloads import build_workload

TIMEOUT = 300  # Seconds. Other work may have the machine for minutes.
STALLED_REQUESTS = (
    b"",
    b"GET /api/v1/top HTTP/1.1\r\nHost: local",
    b"POST /ingest?name=slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\nmain",
    b"GET /api/v1/tree?from=5s HTTP/1.1\r\nHost: localhost\r\n\r\n",
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
)


class Clock:
    """The wall clock of the programs that are given its environment."""

    def __init__(self, path, offset):
        self._path, self._offset = path, 0
        path.write_bytes(bytes(8))
        self.step(offset)

    def environment(self):
        library = build_workload("soak/stepped_clock.c", "-shared", "-fPIC")
        return {"LD_PRELOAD": str(library), "CLOCK_STEP_FILE": str(self._path)}

    def step(self, seconds):
        self._offset += seconds
        with self._path.open("r+b") as file:
            file.write(struct.pack("q", self._offset))

    def now(self):
        return time.time() + self._offset


def await_fresh_samples(url, clock, after):
    """Waits for captured samples from now on, by the server's clock."""
    start = int(clock.now()) + 1
    where = '{exe="service", source="capture"}'

    def has_samples():
        time.sleep(0.5)
        answer = request(f"{url}/api/v1/top", where=where, from_=start, to=start + TIMEOUT)
        return answer.status == 200 and answer.json()["samples"]

    wait_for(has_samples, TIMEOUT, f"new samples after {after}")


def fill_disk(url, clock, disk, pusher):
    refusals_before = pusher.refusals
    with open(disk / "ballast", "wb", buffering=0) as ballast:

        def top_up():
            try:
                while ballast.write(bytes(1 << 20)):
                    pass
            except OSError as error:
                assert error.errno == errno.ENOSPC
            return pusher.refusals > refusals_before

        wait_for(top_up, TIMEOUT, "a push to be refused")
        time.sleep(6)  # Long enough for a batch of the capture's to fail too.
        assert request(f"{url}/api/v1/top", from_="30d").json()["samples"] > 0
    (disk / "ballast").unlink()
    await_fresh_samples(url, clock, "a full disk")


def step_clock(url, clock):
    for seconds in (7200, -14400, 7200):
        clock.step(seconds)
        await_fresh_samples(url, clock, f"a step of the clock by {seconds} s")


def suspend(url, clock, pids, seconds):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(seconds)
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    await_fresh_samples(url, clock, "being stopped")


def is_closed(client):
    try:
        while client.recv(1 << 16, socket.MSG_DONTWAIT):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True


@contextlib.contextmanager
def stalled_clients(url, clock):
    """Clients that fall silent at every stage, some half closed. The server must drop them all."""
    address = urllib.parse.urlsplit(url)
    with contextlib.ExitStack() as stack:
        clients = []
        for number, start in enumerate(STALLED_REQUESTS * 40):
            client = stack.enter_context(socket.create_connection((address.hostname, address.port)))
            client.sendall(start)
            if number % 4 == 0:
                client.shutdown(socket.SHUT_WR)
            clients.append(client)
        await_fresh_samples(url, clock, "clients stalled")
        yield
        wait_for(lambda: all(map(is_closed, clients)), TIMEOUT, "stalled clients to be dropped")
