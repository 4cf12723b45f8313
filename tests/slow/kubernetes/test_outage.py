"""Samples get their pods' labels before they wait in memory for a store."""

import contextlib
import shutil
import time

from support.capture import by_label, running
from support.cli import PILOTLIGHT, Server, wait_for
from support.fleet import has_data
from support.machine import require
from support.pods import ApiServer, PodCgroups, running_pod
from support.workloads import build_workload


def test_samples_that_wait_keep_the_labels_of_their_time(tmp_path):
    require("bpf")
    pod, log = running_pod("shop", "before"), tmp_path / "log"
    serve = ("serve", "--data", tmp_path / "data")
    with contextlib.ExitStack() as stack:
        api = stack.enter_context(ApiServer([pod], tmp_path))
        cgroups = stack.enter_context(contextlib.closing(PodCgroups()))
        program = stack.enter_context(running(*cgroups.command(pod, build_workload("shop.c"), 1)))
        with Server(*serve) as server:
            flags = ("-p", program.pid, "--server", server.url, "--spool", tmp_path / "spool")
            errors = stack.enter_context(log.open("w"))
            stack.enter_context(running(PILOTLIGHT, "agent", *flags, *api.flags, stderr=errors))
            wait_for(lambda: has_data(server.url))
            # With neither a spool nor a server, only memory is left.
            shutil.rmtree(tmp_path / "spool")
            removed = f"{time.time():.3f}"
            wait_for(lambda: has_data(server.url, "--from", removed))
        stopped = time.time()
        wait_for(lambda: "samples wait in memory" in log.read_text())
        time.sleep(15)
        pod["metadata"]["name"] = "after"
        api.changes.put(pod)
        with Server(*serve, listen=server.url.removeprefix("http://")) as server:
            wait_for(lambda: "no samples wait in memory any more" in log.read_text())
            outage = ("--from", f"{stopped:.3f}", "--to", f"{stopped + 3:.3f}")
            assert list(by_label(server.url, "pod", *outage)) == ["before"]
            wait_for(lambda: "after" in by_label(server.url, "pod"))
