"""`idle` means resting between jobs, and a wait on the network says for whom."""

import pytest

from support.capture import assert_label, record_timed
from support.machine import require, skip_for_lack_of
from support.workloads import build_workload


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    """A recording, its servers' addresses, and what else the program printed."""
    require("waits")
    folder = tmp_path_factory.mktemp("rest")
    program = build_workload("rest.cc", "-std=c++20")
    recording, own = record_timed(folder, program, 2.5, folder / "s", flags=("-t", "wall"))
    peers = {name: f"127.0.0.1:{port:.0f}" for name, port in own.items()}
    return recording, peers | {"local": str(folder / "s"), "client": "client"}


@pytest.mark.parametrize(
    "function", ["Accept", "PollListener", "NeverCalled", "CheckFlag", "^main$"]
)
def test_resting_threads_are_idle(native, function):
    assert_label(native[0], function, "wait", "idle")


@pytest.mark.parametrize("function", ["TakeSlot", "TakeInTime", "GetResult"])
def test_a_starved_pool_and_a_future_are_shown(native, function):
    assert_label(native[0], function, "wait", "other")


@pytest.mark.parametrize(
    "function, server",
    [
        ("ReadReply", "first"),
        ("ReadClient", "client"),
        ("PollReply", "second"),
        ("SelectReply", "third"),
        ("ReadLocal", "local"),
        ("RingReply", "third"),
    ],
)
def test_a_network_wait_has_its_peer(native, function, server):
    recording, peers = native
    if function == "RingReply" and "ring" not in peers:
        skip_for_lack_of("io_uring")
    assert_label(recording, function, "wait", "network")
    assert_label(recording, function, "peer", peers[server])
