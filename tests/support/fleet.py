"""Scenarios with a failing server, which the quick suite runs briefly and the slow one in full."""

import http.client
import itertools
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from support.capture import cpu_seconds, folded, running, stolen_seconds, total
from support.cli import PILOTLIGHT, Server, pilotlight, wait_for
from support.machine import require
from support.wire import TICK, ingest

SPIN = ("sh", "-c", "while :; do i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; sleep 0.1; done")


class Pusher:
    """Pushes numbered stacks, and starts again with the one that was not acknowledged."""

    def __init__(self, name):
        self.name = name
        self.acknowledged = 0

    def stack(self, number):
        return f"{self.name};push_{number}"

    def push_next(self, url):
        stack = self.stack(self.acknowledged)
        ingest(url, self.name, f"{stack};a 1\n{stack};b 1", headers={"Idempotency-Key": stack})
        self.acknowledged += 1

    def push_until_cut_off(self, url):
        try:
            while True:
                self.push_next(url)
        except (OSError, http.client.HTTPException):
            pass


def kill_under_pushes(folder, kills):
    """Nothing acknowledged is lost, and nothing is doubled. Returns the number of pushes."""
    moments = random.Random(1)
    pushers = [Pusher(f"service_{number}") for number in range(6)]
    with ThreadPoolExecutor(len(pushers)) as pool:
        for _ in range(kills):
            with Server("serve", "--data", folder) as server:
                pushers[0].push_next(server.url)  # However slow the machine, each round has one.
                pushes = [pool.submit(pusher.push_until_cut_off, server.url) for pusher in pushers]
                time.sleep(moments.uniform(0, 0.15))
                server.stop(signal.SIGKILL)
                for push in pushes:
                    push.result()
    with Server("serve", "--data", folder) as server:
        for pusher in pushers:
            pusher.push_next(server.url)
        stored = folded(server.url)
    stacks = [pusher.stack(n) for pusher in pushers for n in range(pusher.acknowledged)]
    assert stored == {f"{stack};{leaf}": TICK for stack, leaf in itertools.product(stacks, "ab")}
    return len(stacks)


def has_data(url, *flags):
    done = pilotlight("export", url, "--format", "folded", "-o", "-", *flags, status=None)
    return done.returncode == 0 and done.stdout != ""


def outlive_outage(folder, seconds):
    """An agent's samples cover an outage, and add up to the CPU time that was used."""
    require("bpf")
    data = ("--data", folder / "data")
    with Server("serve", *data) as first, running(*SPIN) as spinner:
        flags = ("--server", first.url, "--spool", folder / "spool", "-t", "cpu", "-F", 999)
        with running(PILOTLIGHT, "agent", "-p", spinner.pid, *flags):
            wait_for(lambda: has_data(first.url), what="the first batch")
            first.stop(signal.SIGKILL)
            start, used_before = time.time(), cpu_seconds(spinner.pid)
            stolen_before = stolen_seconds()
            time.sleep(seconds)
            end, used = time.time(), cpu_seconds(spinner.pid) - used_before
            stolen = stolen_seconds() - stolen_before
            with Server("serve", *data, listen=first.url[len("http://") :]) as second:
                wait_for(lambda: has_data(second.url, "--from", int(end) + 1), what="the backlog")
                own = ("--where", f'{{pid="{spinner.pid}"}}')
                for moment in range(int(start), int(end), 4):
                    assert total(second.url, *own, "--from", moment, "--to", moment + 4) > 0
                sampled = total(second.url, *own, "--from", f"{start:.3f}", "--to", f"{end:.3f}")
                margin = max(0.05 * used, 0.1)
                assert used - margin <= sampled / 1e9 <= used + min(stolen, used / 3) + margin
