"""Goroutines and Go's heap, read from outside a stripped program that was started before us."""

import os
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from support.capture import assert_share, by_label, folded, record, running, total
from support.cli import PILOTLIGHT, Server, pilotlight_json, refusal, wait_for
from support.fleet import has_data
from support.goroutines import (
    build_go,
    check_heap,
    check_locks,
    check_waits,
    started,
    typical,
)
from support.machine import require
from support.sanitizers import SLOWDOWN
from support.wire import request
from support.workloads import SOURCES


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return build_go(tmp_path_factory.mktemp("go") / "goroutines", "goroutines")


def test_goroutines_wait_with_their_own_stacks_and_peers(tmp_path, binary):
    check_waits(tmp_path, binary)


def test_mutexes_are_blamed_on_their_holders_and_never_on_others(tmp_path, binary):
    check_locks(tmp_path, binary)


def test_a_holder_that_runs_without_calling_anything_is_blamed(tmp_path, binary):
    recording = tmp_path / "loop.pilot"
    with started(binary, "loop") as program:
        program.record(recording, "lock_blame", 2)
    assert_share(folded(recording, "-t", "lock_blame"), "main.loopLocked", 0.7)


def test_a_deadlock_is_found_behind_a_crowd_of_waiters(tmp_path, binary):
    recording = tmp_path / "deadlock.pilot"
    with started(binary, "deadlock", 2000) as program:
        program.record(recording, "offcpu,lock_blame", 7)
    assert_share(folded(recording, "-t", "lock_blame"), "main.transfer|main.refund", 0.9)
    findings = pilotlight_json("findings", recording, status=None)["findings"]
    (found,) = (each for each in findings if each["kind"] == "deadlock")
    assert {found["function"], found["holder"]} == {"main.transfer", "main.refund"}


def test_the_heap_agrees_with_the_programs_own_count_and_profile(tmp_path, binary):
    check_heap(tmp_path, binary)


def test_many_goroutines_are_counted_from_a_sample_while_the_program_sleeps(tmp_path, binary):
    recording = tmp_path / "many.pilot"
    with started(binary, "none", 30_000) as program:
        program.record(recording, "tasks", 2)
    assert typical(recording, "-t", "tasks", "--focus", "parkForever") == approx(30_000, rel=0.02)
    assert "not collected" in refusal("top", recording, "-t", "offcpu")


def test_check_says_why_a_heap_profile_is_off_and_the_live_heap_is_still_read(tmp_path):
    program = build_go(tmp_path / "plain", "unprofiled_heap")
    recording = tmp_path / "plain.pilot"
    with started(program) as plain:
        plain.record(recording, "heap,live_heap", 1)
    assert typical(recording, "-t", "live_heap") == approx(32 << 20, rel=0.05)
    warnings = pilotlight_json("check", recording, "-t", "heap", status=None)["warnings"]
    (warning,) = (each for each in warnings if each["kind"] == "unread_type")
    assert "heap of plain" in warning["message"] and "is off" in warning["message"]
    assert "net/http/pprof" in warning["remedy"]


def test_a_command_is_read_from_its_start_and_a_global_mutex_has_its_name(tmp_path):
    program = build_go(tmp_path / "named", "goroutines", "-ldflags=")

    def record_mode(mode, types):
        # It ends with its input.
        script = f"sleep {3 * SLOWDOWN} | {program} {mode}"
        return record(tmp_path, "sh", "-c", script, flags=("-t", types))

    assert "main.globalMutex" in by_label(record_mode("locks", "lock"), "lock", "-t", "lock")
    kept = total(record_mode("heap", "alloc"), "-t", "alloc", "--focus", "main.keep")
    assert kept == approx(1500 * (64 << 10), rel=0.4)


def test_what_up_both_scrapes_and_reads_counts_once(tmp_path):
    require("bpf")
    program = tmp_path / "shop"
    subprocess.run(["go", "build", "-o", program, SOURCES / "scraped.go"], check=True)
    with running(program, "127.0.0.1:0", stdout=subprocess.PIPE, text=True) as shop:
        url = f"http://{shop.stdout.readline().strip()}"
        scrape = ("--scrape", f"{url}/debug/pprof/heap", "--scrape-interval", "1s")
        flags = ("-p", shop.pid, "-t", "alloc,heap", "--data", tmp_path / "data", *scrape)
        request(f"{url}/allocate")
        with Server("up", *flags) as up:

            def objects(*where):
                selection = ("-t", "alloc_objects", "--focus", r"main\.allocate", *where)
                return has_data(up.url, *selection) and round(total(up.url, *selection))

            for kind in ("inuse_space", "heap"):  # So both have their baselines.
                wait_for(lambda: has_data(up.url, "-t", kind))
            for _ in range(3):
                assert request(f"{url}/allocate").status == 200
            for source in ("push", "capture"):
                wait_for(lambda: objects("--where", f'{{source="{source}"}}') == 3)
            wait_for(lambda: objects() == 3, 15, "one of the two to be left out")


def test_an_agent_can_scrape_without_capturing(tmp_path):
    program = tmp_path / "shop"
    subprocess.run(["go", "build", "-o", program, SOURCES / "scraped.go"], check=True)
    with Server("serve", "--data", tmp_path / "data") as server, running(
        program, "127.0.0.1:0", stdout=subprocess.PIPE, text=True
    ) as shop:
        agent = ("agent", "--server", server.url, "--spool", tmp_path / "spool", "-p", shop.pid)
        scrape = ("--scrape", f"http://{shop.stdout.readline().strip()}", "--scrape-interval", "1s")
        assert "--scrape" in refusal(*agent, "-t", "none", status=2)
        assert "no other type" in refusal(*agent, "-t", "none,cpu", *scrape, status=2)
        with running(PILOTLIGHT, *agent, "-t", "none", *scrape) as process:
            wait_for(lambda: has_data(server.url, "--focus", r"main\.spin"))
            opened = [os.readlink(fd) for fd in Path(f"/proc/{process.pid}/fd").iterdir()]
            assert not any("perf_event" in name for name in opened)
        assert list(by_label(server.url, "source")) == ["push"]
