"""Capture on Debian's Linux 6.1, for both architectures. Each boots once, and runs all there is."""

import re
from collections import Counter
from dataclasses import dataclass

import pytest

from support.capture import assert_share, describe, share
from support.guest import Guest

BURN = 0.25  # Seconds for each kind of stack.
MAIN = r"^_start;(?:[^;]+;){1,3}main;"
LEAF = r"leaf(;|$)"
CHAINS = {
    "plain": MAIN + "plain;" + LEAF,
    "signalled": MAIN + r"signalled;interrupted;(?:spin_\[i\];)?[^;]+;on_signal;" + LEAF,
    "realigned": MAIN + "realigned;" + LEAF,
    "ends_in_call": MAIN + "ends_in_call;never_returns;" + LEAF,
    "outlived_main": r"^[^;\[]+;(?:[^;]+;)?thread_main;" + LEAF,
    "forked": MAIN + "forked;" + LEAF,
    "vforked": MAIN + "vforked;never_returns;" + LEAF,
    "coroutine": r"^[^;\[]+;coroutine_main;" + LEAF,
    "deep": MAIN + "deep;(?:recurse;){1100}" + LEAF,
    "in_vdso": MAIN + "in_vdso(;|$)",
    "in_plt": MAIN + "in_plt(;|$)",
    "in_kernel": MAIN + r"in_kernel;.*;vfs_read_\[k\]",
}
SAMPLERS = {"bpf": "", "user": "--unwind user", "perf": "--no-bpf"}
EVERY_KIND = "; ".join(f"OTEL_SERVICE_NAME={kind} stacks {kind} {BURN} 1100" for kind in CHAINS)


@dataclass
class Recording:
    arguments: str  # Of `record`.
    views: list  # The types and selectors that are exported from it.
    only_on: str | None = None


def service(name):
    return f'{{service_name="{name}"}}'


RECORDINGS = {
    **{
        sampler: Recording(
            f"-t cpu -F 499 {flags} -- sh -c '{EVERY_KIND}'",
            [("cpu", service(kind)) for kind in CHAINS],
        )
        for sampler, flags in SAMPLERS.items()
    },
    # Only the arm64 guest has a PMU. Its cycles follow the clock, at 1 GHz.
    **{
        f"cycles-{sampler}": Recording(
            f"-t cycles -F 499 {SAMPLERS[sampler]} -- stacks plain 0.5",
            [("cycles", "{}"), ("__counter", '{event="cycles"}')],
            only_on="arm64",
        )
        for sampler in ("bpf", "perf")
    },
}


class Run:
    def __init__(self, architecture):
        self.architecture = architecture
        commands = {}
        for name, recording in RECORDINGS.items():
            if recording.only_on in (None, architecture):
                commands[name] = f"pilotlight record -o {name} {recording.arguments}"
                for kind, where in recording.views:
                    flags = f"-t {kind} --where '{where}' --format folded -o -"
                    commands[name, kind, where] = f"pilotlight export {name} {flags}"
        guest = Guest(architecture)
        # Distributions are moving to return addresses that are signed.
        hardening = ["-mbranch-protection=standard"] if architecture == "arm64" else []
        programs = [guest.workload("stacks.c", *hardening)]
        self._outcomes = dict(zip(commands, guest.run(list(commands.values()), programs)))

    def outcome(self, key):
        outcome = self._outcomes[key]
        assert outcome.status == 0, outcome.stderr
        return outcome

    def folded(self, name, kind, where="{}"):
        self.outcome(name)
        stacks = Counter()
        for line in self.outcome((name, kind, where)).stdout.splitlines():
            stack, value = line.rsplit(" ", 1)
            stacks[stack] += float(value)
        return stacks


@pytest.fixture(scope="module", params=["amd64", "arm64"])
def run(request):
    return Run(request.param)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_verifier_accepts_the_programs(run, sampler):
    assert "plain perf events" not in run.outcome(sampler).stderr


@pytest.mark.parametrize("kind", CHAINS)
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_kinds_of_stack(run, sampler, kind):
    stacks = run.folded(sampler, "cpu", service(kind))
    assert_share(stacks, CHAINS[kind], 0.9)
    assert stacks.total() == pytest.approx(BURN * 1e9, rel=0.15)


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_cycles_are_sampled_and_counted(run, sampler):
    if run.architecture != "arm64":
        pytest.skip("qemu emulates no hardware counters for amd64")
    stacks = run.folded(f"cycles-{sampler}", "cycles")
    assert_share(stacks, CHAINS["plain"])
    assert stacks.total() == pytest.approx(0.5e9, rel=0.1)
    counted = run.folded(f"cycles-{sampler}", "__counter", '{event="cycles"}')
    assert counted.total() == pytest.approx(0.5e9, rel=0.1)
