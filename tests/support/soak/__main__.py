"""The soak itself: python3 -m support.soak SECONDS FOLDER, as the first process of new PID and
mount namespaces. Its figures go to standard output.

It has twelve rounds, between which the clock of `up` jumps by half a day. So the store, with its
default limits, closes heads, rolls them up and lets samples expire, as it would in a week."""

import contextlib
import itertools
import os
import signal
import sys
import time
from pathlib import Path

from support.capture import by_label, cpu_seconds, total
from support.cli import PILOTLIGHT, Server, pilotlight_json, wait_for
from support.debian import output_of
from support.soak import faults, limits, load, resources
from support.wire import TICK

ROUNDS = 12
ROUND_STEP = 12 * 3600
EARLY, LATE = slice(3, 5), slice(-2, None)  # Rounds.
# The first time, buffers grow to the size of the backlog. The second must add nothing.
FAULT_ROUNDS = (1, 6)
EVER = ("--from", "30d")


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
        self.clock = faults.Clock(folder / "clock", -ROUNDS * ROUND_STEP)
        self.pusher = load.RetryingPusher("pushed")

    def run(self):
        self.data.mkdir()
        output_of("mount", "-t", "tmpfs", "-o", "size=512M,mode=700", "soak", self.data)
        commands = load.build_programs(self.folder)
        deploy = load.deployer(self.folder)
        with (
            load.full_cache(self.cache, limits.CACHE_MIB),
            self.start_up() as up,
            load.programs(commands, self.folder) as programs,
        ):
            try:
                rounds = self.run_rounds(up, deploy)
                self.report(up.url)
                self.kill(up, programs)
            finally:
                print(f"Its log:\n{up.log()}")
        limits.assert_flat(
            *(list(itertools.chain(*rounds[some])) for some in (EARLY, LATE, slice(None)))
        )
        self.check_store()

    def start_up(self):
        environment = os.environ | self.clock.environment()
        environment.pop("SUDO_UID", None)
        flags = ("-a", "-t", "all", "--data", self.data, "--cache-dir", self.cache)
        # Fresh binaries cost more than the budget, which would thin the samples to a few.
        flags += ("--overhead-budget", "50%")
        return Server("up", *flags, env=environment)

    def run_rounds(self, up, deploy):
        """The readings of each round."""
        start, capture = time.monotonic(), up.process.pid
        server = int(Path(f"/proc/{capture}/task/{capture}/children").read_text().split()[0])
        monitor = resources.Monitor(capture, server, up.url, self.cache)
        faults.await_fresh_samples(up.url, self.clock, "the start")
        rounds = []
        with (
            load.Repeater(lambda: self.pusher.push_next(up.url), 0.5),
            load.Repeater(load.query_cycle(up.url), 2) as queries,
            load.Repeater(deploy, 4) as deploys,
        ):
            for number in range(ROUNDS):
                self.clock.step(ROUND_STEP)
                if number in FAULT_ROUNDS:
                    self.inject_faults(up.url, (capture, server))
                rounds.append(monitor.read_until(start + (number + 1) * self.seconds / ROUNDS))
                floor = limits.lowest(rounds[-1])
                if number == 0:
                    print("The lowest readings of each round:", ", ".join(floor))
                print(*(f"{amount:6.4g}" for amount in floor.values()))
        self.pusher.push_next(up.url)  # Settles one that was stored but not acknowledged.
        print(f"{time.monotonic() - start:.0f} s: {self.pusher.acknowledged} pushes, ", end="")
        print(f"{self.pusher.refusals} refused, {queries.rounds} queries, {deploys.rounds} deploys")
        print(f"CPU seconds: capture {cpu_seconds(capture):.1f}, ", end="")
        print(f"server {cpu_seconds(server):.1f}, the whole soak {resources.all_cpu_seconds():.0f}")
        return rounds

    def inject_faults(self, url, pids):
        with faults.stalled_clients(url, self.clock):
            faults.fill_disk(url, self.clock, self.data, self.pusher)
            faults.step_clock(url, self.clock)
            faults.suspend(url, self.clock, pids, min(60, self.seconds / 6))

    def report(self, url):
        trust = pilotlight_json("check", url, *EVER, "--where", '{source="capture"}')
        for name in ("samples", "lost_samples", "whole_share", "named_share"):
            print(f"{name}: {trust[name]}")

    def kill(self, up, programs):
        """kill -9 leaves nothing behind, in the kernel or in the programs."""
        objects = resources.bpf_objects(up.process.pid)
        heap_user = (programs["heap"].pid, self.folder / load.HEAP_LIBRARY)
        assert {kind for kind, _ in objects} == {"prog", "map", "link"}
        assert resources.patched_bytes(*heap_user) > 0, "there was no uprobe to leave behind"
        assert up.stop(signal.SIGKILL) == -signal.SIGKILL
        wait_for(lambda: not our_processes(), what="its other processes to end")
        wait_for(lambda: not any(resources.exists(*each) for each in objects), what="BPF to unload")
        wait_for(lambda: resources.patched_bytes(*heap_user) == 0, what="the uprobe to go")
        for name, program in programs.items():
            assert program.poll() is None, f"{name} has ended"
            assert resources.fields(f"/proc/{program.pid}/status")["State"] in "RSD", name
        print(f"kill -9 left none of {len(objects)} BPF objects, and no changed code")

    def check_store(self):
        with Server("serve", "--data", self.data) as again:
            oldest = pilotlight_json("top", again.url, *EVER, "--to", "4d", "--by", "label:pid")
            assert any("no longer kept" in note for note in oldest["notes"]), "nothing expired"
            pushed = total(again.url, *EVER, "--where", '{service_name="pushed"}')
            assert pushed == 2 * TICK * self.pusher.acknowledged
            seen = set(by_label(again.url, "exe", *EVER))
            assert seen >= {"service", "node", "java", "redis-server", "gostacks", "deployed"}, seen
            for kind in ("offcpu", "runqueue", "lock", "alloc", "heap", "faults"):
                assert total(again.url, *EVER, "-t", kind) > 0, kind
        assert not list(self.data.glob("*.damaged"))


if __name__ == "__main__":
    assert os.getpid() == 1, "it profiles every process, so it needs a PID namespace of its own"
    Soak(float(sys.argv[1]), Path(sys.argv[2])).run()
