"""A process that `up` and an agent both see counts once."""

import time

import pytest

from support.capture import by_label, cpu_seconds, running, stolen_seconds, total
from support.cli import PILOTLIGHT, Server, wait_for
from support.fleet import has_data
from support.machine import require
from support.workloads import build_workload


def test_a_process_that_two_captures_see_counts_once(tmp_path):
    require("bpf")
    with running(build_workload("shares.c"), 600) as program:
        flags = ("-p", program.pid, "-t", "cpu", "-F", 499, "--overhead-budget", "50%")
        with Server("up", *flags, "--data", tmp_path / "data", "--label", "by=up") as up:
            to_up = ("--server", up.url, "--spool", tmp_path / "spool", "--label", "by=agent")

            def both_have_stored(*since):
                measures = ("-t", "__machine_time", *since)
                return has_data(up.url, *measures) and len(by_label(up.url, "by", *measures)) == 2

            with running(PILOTLIGHT, "agent", *flags, *to_up):
                wait_for(both_have_stored)
                start, used, stolen = time.time(), cpu_seconds(program.pid), stolen_seconds()
                time.sleep(6)
                end, used = time.time(), cpu_seconds(program.pid) - used
                stolen = stolen_seconds() - stolen
                wait_for(lambda: both_have_stored("--from", f"{end:.3f}"))
                sampled = total(up.url, "--from", f"{start:.3f}", "--to", f"{end:.3f}") / 1e9
    assert sampled == pytest.approx(used, abs=0.1 * used + min(stolen, used / 3))
