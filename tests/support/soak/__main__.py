"""The soak itself: python3 -m support.soak SECONDS FOLDER, as the first process of new PID and
mount namespaces. Its figures go to standard output."""

import contextlib
import os
import signal
import statistics
import sys
import time
from pathlib import Path

from support.capture import by_label, cpu_seconds, total
from support.cli import PILOTLIGHT, Server, pilotlight_json, wait_for
from support.debian import output_of
from support.soak import holdings, load, misfortunes
from support.wire import TICK
from support.workloads import build_workload

# An amount is flat if it grows by at most a tenth, and this much of its unit. The server lets its
# allocator keep 16 MiB.
SLACK = {"MiB": 16, "threads": 4, "descriptors": 24, "mappings": 48, "entries": 200, "binaries": 8}
# Caches take in each binary that is deployed, up to these. The names of 256 binaries stay mapped,
# and the unwind tables of those that ran lately.
CAPS = {"cache MiB": 512, "mapped binaries": 256 + 128}


def our_processes():
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (entry / "exe").samefile(PILOTLIGHT):
                found.append(int(entry.name))
    return found


class Soak:
    def __init__(self, seconds, folder):
        self.seconds = seconds
        self.folder = folder
        self.data, self.cache = folder / "data", folder / "cache"
        self.step_file = folder / "clock-step"
        self.pusher = load.PatientPusher("pushed")

    def run(self):
        for disk in (self.data, self.cache):
            disk.mkdir()
            output_of("mount", "-t", "tmpfs", "-o", "size=1G,mode=700", "soak", disk)
        commands = load.build_programs(self.folder)
        deploy = load.deployer(self.folder)
        with self.start_up() as up, load.programs(commands, self.folder) as programs:
            try:
                early, late, deploys = self.endure(up, deploy)
                self.report(up.url)
                self.kill(up, programs)
            finally:
                print(f"Its log:\n{up.log()}")
        self.check_store()
        check_flat(early, late, deploys)

    def start_up(self):
        self.step_file.write_bytes(bytes(8))
        clock = build_workload("soak/stepped_clock.c", "-shared", "-fPIC")
        environment = {**os.environ, "LD_PRELOAD": clock, "CLOCK_STEP_FILE": self.step_file}
        environment.pop("SUDO_UID", None)
        flags = ("-a", "-t", "all", "--data", self.data, "--cache-dir", self.cache)
        # Our queries count as overhead, and would thin the samples until little was tested.
        flags += ("--overhead-budget", "50%")
        return Server("up", *flags, env=environment)

    def endure(self, up, deploy):
        """What it held after warming up and at the end, and the number of deploys between."""
        start, capture = time.monotonic(), up.process.pid
        server = int(Path(f"/proc/{capture}/task/{capture}/children").read_text().split()[0])

        def holdings_at(share):
            """The medians over a tenth of the soak, from that share of it on."""
            time.sleep(max(0, start + share * self.seconds - time.monotonic()))
            readings = []
            for _ in range(15):
                readings.append(holdings.measure(capture, server, self.cache))
                time.sleep(self.seconds / 150)
            return {name: statistics.median(r[name] for r in readings) for name in readings[0]}

        misfortunes.await_fresh_samples(up.url, "the start")
        with (
            load.Repeater(lambda: self.pusher.push_next(up.url), 0.25),
            load.Repeater(load.asker(up.url), 0.5) as queries,
            load.Repeater(deploy, 4) as deploys,
        ):
            early, deploys_before = holdings_at(0.3), deploys.rounds
            with misfortunes.stalled_clients(up.url):
                misfortunes.fill_disk(up.url, self.data, self.pusher)
                misfortunes.step_clock(up.url, self.step_file)
                misfortunes.suspend(up.url, (capture, server), min(60, self.seconds / 6))
            late = holdings_at(0.9)
        self.pusher.push_next(up.url)  # Settles one that was stored but not acknowledged.
        print(f"{time.monotonic() - start:.0f} s: {self.pusher.acknowledged} pushes, ", end="")
        print(f"{self.pusher.refusals} refused, {queries.rounds} queries, {deploys.rounds} deploys")
        print(f"CPU seconds: capture {cpu_seconds(capture):.1f}, server {cpu_seconds(server):.1f}")
        return early, late, deploys.rounds - deploys_before

    def report(self, url):
        trust = pilotlight_json("check", url, "--where", '{source="capture"}')
        for name in ("samples", "lost_samples", "whole_share", "named_share", "overhead_share"):
            print(f"{name}: {trust[name]}")

    def kill(self, up, programs):
        """kill -9 leaves nothing behind, in the kernel or in the programs."""
        objects = holdings.bpf_objects(up.process.pid)
        heap_user = (programs["heap"].pid, load.HEAP_LIBRARY)
        assert {kind for kind, _ in objects} == {"prog", "map", "link"}
        assert holdings.patched_bytes(*heap_user) > 0, "there was no uprobe to leave behind"
        assert up.stop(signal.SIGKILL) == -signal.SIGKILL
        wait_for(lambda: not our_processes(), what="its other processes to end")
        wait_for(lambda: not any(holdings.exists(*each) for each in objects), what="BPF to unload")
        wait_for(lambda: holdings.patched_bytes(*heap_user) == 0, what="the uprobe to go")
        for name, program in programs.items():
            assert program.poll() is None, f"{name} has ended"
            assert holdings.fields(f"/proc/{program.pid}/status")["State"] in "RSD", name
        print(f"kill -9 left none of {len(objects)} BPF objects, and no changed code")

    def check_store(self):
        with Server("serve", "--data", self.data) as again:
            pushed = total(again.url, "--where", '{service_name="pushed"}')
            assert pushed == 2 * TICK * self.pusher.acknowledged
            seen = set(by_label(again.url, "exe"))
            assert seen >= {"service", "node", "java", "redis-server", "gostacks", "deployed"}, seen
            for kind in ("offcpu", "runqueue", "lock", "alloc", "heap", "faults"):
                assert total(again.url, "-t", kind) > 0, kind
        assert not list(self.data.glob("*.damaged"))


def check_flat(early, late, deploys):
    grown = []
    for name, before in early.items():
        allowed = 1.1 * before + SLACK[name.split()[-1]]
        allowed += deploys if name.endswith("binaries") or name == "cache MiB" else 0
        allowed = min(allowed, CAPS.get(name, allowed))
        print(f"{name:22}{before:9.1f} ->{late[name]:9.1f}   (at most {allowed:.1f})")
        if late[name] > allowed:
            grown.append(name)
    assert not grown, f"not flat: {', '.join(grown)}"


if __name__ == "__main__":
    assert os.getpid() == 1, "it profiles every process, so it needs a PID namespace of its own"
    Soak(float(sys.argv[1]), Path(sys.argv[2])).run()
