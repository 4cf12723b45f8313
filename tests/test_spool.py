"""Samples on their way to a store are not lost to a server or a proxy that is at fault."""

import contextlib
import resource
import shutil
import time
from pathlib import Path

import pytest

from support.capture import running
from support.cli import PILOTLIGHT, ROOT, Server, pilotlight_json, wait_for
from support.fleet import SPIN
from support.machine import require
from support.proxy import refusing_proxy

# Three batches of 1 to 2 KB, as the first release spooled them.
SPOOL = ROOT / "tests/fixtures/format-1/spool"
WHOLE = (283, 2771464070)


@pytest.fixture
def server(tmp_path):
    require("bpf")
    with Server("serve", "--data", tmp_path / "data", "--retention", "36500d") as started:
        yield started


@pytest.fixture
def spool(tmp_path):
    return shutil.copytree(SPOOL, tmp_path / "spool")


@contextlib.contextmanager
def agent(url, spool):
    with running("sleep", 600) as idle:
        flags = ("-p", idle.pid, "-t", "cpu", "--server", url, "--spool", spool)
        with running(PILOTLIGHT, "agent", *flags):
            yield


def unsent(spool):
    return [file.name for file in sorted(SPOOL.iterdir()) if (spool / file.name).exists()]


def stored(server):
    top = pilotlight_json("top", server.url, "--where", '{host="example"}')
    return top["samples"], top["total"]


def await_empty(spool):
    wait_for(lambda: not any(spool.iterdir()), 30, "the spool to be sent")


def test_the_first_formats_spool_is_sent_whole(server, spool):
    with agent(server.url, spool):
        await_empty(spool)
    assert stored(server) == WHOLE


@pytest.mark.parametrize(
    "status, content_type", [(422, "application/vnd.pilotlight"), (413, "text/html")]
)
def test_refusing_everything_costs_nothing(server, spool, status, content_type):
    def refuse(*_):
        return len(proxy.refused) < 4 and status

    with refusing_proxy(server.url, refuse, content_type) as proxy, agent(proxy.url, spool):
        await_empty(spool)
    assert stored(server) == WHOLE


def test_batches_that_a_proxy_finds_too_large_are_split(server, spool):
    with refusing_proxy(server.url, lambda _, body: len(body) > 1100 and 413) as proxy:
        with agent(proxy.url, spool):
            await_empty(spool)
    assert stored(server) == WHOLE


def test_a_batch_that_always_fails_holds_up_no_other_and_is_kept(server, spool):
    oldest = unsent(spool)[0]
    with refusing_proxy(server.url, lambda key, _: key in oldest and 500) as proxy:
        with agent(proxy.url, spool):
            wait_for(lambda: unsent(spool) == [oldest], 30, "the others to be sent")
    with agent(server.url, spool):
        await_empty(spool)
    assert stored(server) == WHOLE


def test_up_keeps_what_its_store_cannot_take_for_a_while(tmp_path):
    require("bpf")
    with running(*SPIN) as spinner:
        flags = ("-p", spinner.pid, "-t", "cpu", "--data", tmp_path / "data")
        # Python ignores SIGXFSZ, so a write past the limit on file sizes merely fails.
        with Server("up", *flags, restore_signals=False) as up:
            pid = up.process.pid
            child = int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])
            start = time.time()
            usual = resource.prlimit(child, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
            wait_for(lambda: "samples" in up.log(), what="a write to fail")
            resource.prlimit(child, resource.RLIMIT_FSIZE, usual)
    top = pilotlight_json("top", tmp_path / "data", "--to", f"{start + 3:.3f}")
    assert top["samples"] > 0 and top["lost_samples"] == 0
