"""What befalls `up` during the soak. After each, it must be sampling and answering again."""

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

STALLED_REQUESTS = (
    b"",
    b"GET /api/v1/top HTTP/1.1\r\nHost: local",
    b"POST /ingest?name=slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\nmain",
    b"GET /api/v1/tree?from=5s HTTP/1.1\r\nHost: localhost\r\n\r\n",
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
)


def await_fresh_samples(url, after, clock_step=0):
    """Waits for captured samples from now on, by the server's clock."""
    start = int(time.time() + clock_step) + 1
    where = '{exe="service", source="capture"}'

    def has_samples():
        time.sleep(0.5)
        answer = request(f"{url}/api/v1/top", where=where, from_=start, to=start + 120)
        return answer.status == 200 and answer.json()["samples"]

    wait_for(has_samples, 90, f"new samples after {after}")


def fill_disk(url, disk, pusher):
    with open(disk / "ballast", "wb", buffering=0) as ballast:

        def top_up():
            try:
                while ballast.write(bytes(1 << 20)):
                    pass
            except OSError as error:
                assert error.errno == errno.ENOSPC
            return pusher.refusals

        wait_for(top_up, 120, "a push to be refused")
        time.sleep(6)  # Long enough for a batch of the capture's to fail too.
        assert request(f"{url}/api/v1/top").json()["samples"] > 0
    (disk / "ballast").unlink()
    await_fresh_samples(url, "a full disk")


def step_clock(url, step_file):
    for seconds in (7200, -7200, 0):
        with step_file.open("r+b") as file:
            file.write(struct.pack("q", seconds))
        await_fresh_samples(url, f"a clock that is off by {seconds} s", seconds)


def suspend(url, pids, seconds):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(seconds)
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    await_fresh_samples(url, "being stopped")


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
def stalled_clients(url):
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
        await_fresh_samples(url, "clients stalled")
        yield
        wait_for(lambda: all(map(is_closed, clients)), 150, "stalled clients to be dropped")
