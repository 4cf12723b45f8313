"""What an event loop awaits, and the callback that blocks it."""

import pytest

from support.capture import by_label, record, record_timed
from support.cli import pilotlight_json
from support.machine import require
from support.workloads import SOURCES

NODE = ("node", SOURCES / "v8" / "blocks.js")
PYTHON = ("/usr/bin/python3", SOURCES / "python" / "blocks.py")


@pytest.fixture(scope="module", autouse=True)
def cached_unwind_tables(tmp_path_factory):
    """The first reading of a binary may take seconds on a busy machine."""
    require("waits")
    folder = tmp_path_factory.mktemp("warm")
    record(folder, "node", "-e", "0")
    record(folder, PYTHON[0], "-c", "import uvloop; sum(range(10**6))")


def test_node_awaits_each_peer_for_as_long_as_its_own_clock_says(tmp_path):
    program = SOURCES / "v8" / "replies.js"
    recording, own = record_timed(tmp_path, "node", program, 4, flags=("-t", "wall"))
    peers = by_label(recording, "peer", "-t", "offcpu", "--where", '{waiter="task"}')
    waited = {
        name: peers.get(f"127.0.0.1:{own[name + '_port']:.0f}", 0)
        for name in ("slow", "quick", "finished")
    }
    assert waited["slow"] == pytest.approx(own["slow"], rel=0.3)
    assert 0.3 * own["quick"] < waited["quick"] < 1.7 * own["quick"]
    assert waited["finished"] < own["finished"] + 0.2e9


@pytest.mark.parametrize(
    "command, function",
    [
        (NODE, "renderReport"),
        (PYTHON, "look_up_address"),
        (("env", "LOOP=uvloop", *PYTHON), "look_up_address"),
    ],
    ids=["node", "asyncio", "uvloop"],
)
def test_only_the_callback_that_blocks_a_busy_loop_is_a_stall(tmp_path, command, function):
    recording = record(tmp_path, *command, 3, "block", flags=("-t", "wall"))
    findings = pilotlight_json("findings", recording, status=None)["findings"]
    stalls = [finding for finding in findings if finding["kind"] == "stall"]
    assert [stall["function"] for stall in stalls] == [function], findings
    assert "blocked the event loop" in stalls[0]["summary"]
