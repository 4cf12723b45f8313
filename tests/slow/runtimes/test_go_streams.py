"""Goroutines that wait by design make no finding, and hide none."""

from support.cli import pilotlight_json
from support.goroutines import build_go, started


def test_a_starved_pool_is_found_among_streams_and_tickers(tmp_path):
    recording = tmp_path / "streams.pilot"
    with started(build_go(tmp_path / "goroutines", "goroutines"), "streams") as program:
        program.record(recording, "cpu,offcpu", 40)
    findings = pilotlight_json("findings", recording, status=None)["findings"]
    assert [(each["kind"], each["function"]) for each in findings] == [("wait", "main.borrowSlot")]
