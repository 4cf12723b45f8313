"""Two replicas and a ZooKeeper."""

import contextlib
import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.capture import folded
from support.cli import Server, refusal, wait_for
from support.clickhouse import CLUSTER, compact, debian_replicas, urls
from support.wire import TICK, ingest, request

NOW = int(time.time())


def serve(*nodes):
    return Server("serve", "--clickhouse", urls(nodes), "--cluster", CLUSTER)


def answer(url):
    """Waits out any refusal. An answer with less would not be one."""
    wait_for(lambda: request(f"{url}/api/v1/top").status == 200, what="an answer")
    return folded(url)


def push(url, name):
    """As an agent does: the same batch, until it is acknowledged."""

    def is_taken():
        status = request(f"{url}/ingest", f"{name} 1", name="api", from_=NOW - 60).status
        assert status in (200, 503)
        return status == 200

    wait_for(is_taken, 120, "the push")


class Load:
    def __init__(self, servers):
        self.acknowledged = []
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor()
        self._pushers = [
            self._pool.submit(self._push, server.url, f"f{number}")
            for number, server in enumerate(2 * servers)
        ]

    def _push(self, url, prefix):
        for number in itertools.takewhile(lambda _: not self._stopping.is_set(), itertools.count()):
            push(url, f"{prefix}_{number}")
            self.acknowledged.append(f"{prefix}_{number}")

    def go_on(self, pushes=40):
        wanted = len(self.acknowledged) + pushes
        wait_for(lambda: len(self.acknowledged) >= wanted, 120, "more pushes")

    def close(self):
        self._stopping.set()
        for pusher in self._pushers:
            pusher.result()


@pytest.mark.parametrize("victim", [0, 1])
def test_killing_one_under_load_loses_nothing_and_doubles_nothing(replicas, victim):
    killed, other = replicas[victim], replicas[1 - victim]
    with serve(*replicas) as first, serve(*replicas) as second:
        with contextlib.closing(Load([first, second])) as load:
            load.go_on()
            killed.stop()
            load.go_on()
        stored = dict.fromkeys(load.acknowledged, TICK)
        assert answer(first.url) == answer(second.url) == stored
    with serve(*replicas) as started_meanwhile:
        assert answer(started_meanwhile.url) == stored

    killed.start()
    compact(lambda: serve(*replicas), other, "pilotlight.samples_all", epochs=2)
    queue = "SELECT sum(inserts_in_queue + is_readonly) FROM system.replicas"
    wait_for(lambda: killed.sql(queue) == "0", what="the replica to catch up")
    other.stop()
    with serve(*replicas) as server:
        assert answer(server.url) == stored


def test_a_replica_that_freezes_is_left(replicas):
    with serve(*replicas) as server:
        push(server.url, "before")
        replicas[0].process.send_signal(signal.SIGSTOP)
        push(server.url, "after")
        assert answer(server.url) == {"before": TICK, "after": TICK}


def test_a_lagging_replica_spoils_no_answer_and_no_rollup(replicas):
    leading, lagging = replicas
    with serve(leading) as server:
        push(server.url, "before")
        lagging.sql("SYSTEM STOP FETCHES")
        push(server.url, "after")
    stored = {"before": TICK, "after": TICK}
    delay = "SELECT min(absolute_delay) FROM system.replicas WHERE inserts_in_queue > 0"
    wait_for(lambda: int(lagging.sql(delay)) > 5, what="the replica to fall behind")
    assert lagging.sql("SELECT count() FROM pilotlight.samples WHERE kind = 1") == "1"
    compact(lambda: serve(leading, lagging), leading, "pilotlight.samples_all", epochs=2)
    assert leading.sql("SELECT sum(sum0) FROM pilotlight.sums WHERE layer = 1 AND tier = 3") == str(
        2 * TICK
    )
    with serve(lagging, leading) as server:
        assert answer(server.url) == stored
        leading.stop()
        assert "ClickHouse" in refusal("top", server.url)


def test_one_url_makes_the_tables_on_both(replicas):
    with serve(replicas[0]) as server:
        ingest(server.url, "api", "main 1")
    replicas[0].stop()
    with serve(replicas[1]) as server:
        assert answer(server.url) == {"main": TICK}


def test_a_node_without_macros_is_told_to_have_them(tmp_path, keeper):
    node = debian_replicas(tmp_path, keeper)[0]
    for config in tmp_path.glob("*/config.xml"):
        config.write_text(config.read_text().replace("macros>", "unused>"))
    node.start()
    try:
        flags = ("--listen", "127.0.0.1:0", "--clickhouse", node.url, "--cluster", CLUSTER)
        assert "`shard` and `replica`" in refusal("serve", *flags, status=2)
    finally:
        node.stop()
