"""Agents and a server, when either fails."""

import os
import subprocess

from support.capture import by_label, running, total
from support.cli import PILOTLIGHT, Server, refusal, wait_for
from support.fleet import SPIN, has_data, kill_under_pushes, outlive_outage
from support.machine import require
from support.wire import request, self_signed_certificate
from support.workloads import SOURCES

BLOCK = 8 << 20


def test_kills_lose_and_double_nothing(tmp_path):
    kill_under_pushes(tmp_path / "data", kills=8)


def test_an_agent_outlives_an_outage(tmp_path):
    outlive_outage(tmp_path, seconds=5)


def test_an_agent_that_cannot_start_says_why(tmp_path):
    (tmp_path / "file").touch()
    with running("sleep", 600) as idle:
        agent = ("agent", "-p", idle.pid, "--spool", tmp_path / "file" / "spool", "--server")
        assert "http://" in refusal(*agent, "127.0.0.1:1", status=2)
        assert "--spool" in refusal(*agent, "http://127.0.0.1:1")


def test_after_sudo_an_agent_still_has_the_secrets_that_only_root_can_read(tmp_path, open_folder):
    require("bpf")
    require("root")
    cert, key = self_signed_certificate(tmp_path)
    (tmp_path / "token").write_text("secret")
    tmp_path.chmod(0o700)
    token, tls = ("--token-file", tmp_path / "token"), ("--tls-cert", cert, "--tls-key", key)
    with Server("serve", "--data", tmp_path / "data", *token, *tls) as server, running(
        *SPIN
    ) as spin:
        secrets = (*token, "--ca-file", cert)
        flags = ("-p", spin.pid, "-t", "cpu", "--server", server.url, "--spool", open_folder / "s")
        with running(
            PILOTLIGHT, "agent", *flags, *secrets, env={**os.environ, "SUDO_UID": "65534"}
        ):
            wait_for(lambda: has_data(server.url, *secrets), 30, "the first batch")


def test_scraping_counts_each_allocation_once_across_a_restart(tmp_path):
    program = tmp_path / "shop"
    subprocess.run(["go", "build", "-o", program, SOURCES / "scraped.go"], check=True)
    allocations = ("--focus", r"main\.allocate")

    def await_bytes(kind, size):
        flags = ("-t", kind, *allocations)
        wait_for(lambda: has_data(server.url, *flags) and total(server.url, *flags) >= size)

    def allocate(times):
        for _ in range(times):
            assert request(f"http://{address}/allocate").status == 200

    def start(listen):
        return running(program, listen, stdout=subprocess.PIPE, text=True)

    with Server("serve", "--data", tmp_path / "data") as server, running("sleep", 600) as idle:
        with start("127.0.0.1:0") as first:
            address = first.stdout.readline().strip()
            allocate(1)  # Before the agent's time, so it is held but was not seen allocated.
            flags = ("--server", server.url, "--spool", tmp_path / "spool", "--label", "env=test")
            scrape = ("--scrape", f"http://{address}", "--scrape-interval", "1s")
            with running(PILOTLIGHT, "agent", "-p", idle.pid, "-t", "cpu", *flags, *scrape):
                await_bytes("inuse_space", BLOCK)
                allocate(3)
                await_bytes("alloc_space", 3 * BLOCK)
                wait_for(lambda: has_data(server.url, "--focus", r"main\.spin"))
                first.kill()
                first.wait()
                with start(address) as second:
                    second.stdout.readline()
                    allocate(2)
                    await_bytes("alloc_space", 5 * BLOCK)
        scraped = ("-t", "alloc_space", "--where", '{env="test", source="push"}', *allocations)
        [(service, size)] = by_label(server.url, "service_name", *scraped).items()
        assert (service, round(size / BLOCK, 2)) == ("shop", 5)
