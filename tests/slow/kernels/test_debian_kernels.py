"""Capture on Debian's Linux 5.10 and 6.1. Each guest boots once, and runs all there is."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass

import pytest

from support.capture import amount, assert_one_wait_stack, assert_share, describe
from support.guest import GUESTS, Guest
from support.machine import skip_for_lack_of

BURN = 0.15  # Seconds for each kind of stack.
DEPTH = 300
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
    "deep": MAIN + f"deep;(?:recurse;){{{DEPTH}}}" + LEAF,
    "in_vdso": MAIN + "in_vdso(;|$)",
    "in_plt": MAIN + "in_plt(;|$)",
}
EVERY_KIND = "; ".join(f"stacks {kind} {BURN} {DEPTH}" for kind in [*CHAINS, "in_kernel"])
SAMPLERS = {"bpf": "", "user": "--unwind user", "perf": "--no-bpf"}

# A CPU is found within three seconds. `forked` is started before that, so it leaves no records.
# The guest's CPUs take turns under one clock, so time that the profiler spends reading a binary on
# the first would count as the second's. A binary is read at its first sample, so the shell, the
# loader and `stacks` all get samples beforehand. As nobody there is no cache from earlier runs.
SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"
HOTPLUG = f"""
for round in $(seq 10000); do :; done
for round in $(seq 100); do stacks deep 0.0005 {DEPTH}; done; sleep 6
echo 1 >{SECOND_CPU}; sleep 3; taskset 2 stacks plain {BURN}
echo 0 >{SECOND_CPU}; echo 1 >{SECOND_CPU}
taskset 2 sh -c "(sleep 3; exec stacks forked {BURN}) & wait"
taskset 2 stacks realigned {BURN}; echo 0 >{SECOND_CPU}
"""
LET_NOBODY_IN = f"echo 2 >/proc/sys/kernel/perf_event_paranoid; chmod 666 {SECOND_CPU}"

ALL = "{}"
SLEEPING = '{wait="sleep"}'
ON_LOCK = '{lock="account_lock"}'
CYCLES = '{event="cycles"}'


@dataclass
class Recording:
    arguments: str  # Of `record`.
    views: list  # The types and selectors that are exported from it.
    only_on: str | None = None
    as_nobody: bool = False
    needs_6_1: bool = False


RECORDINGS = {
    **{
        sampler: Recording(f"-t cpu -F 499 {flags} -- sh -c '{EVERY_KIND}'", [("cpu", ALL)])
        for sampler, flags in SAMPLERS.items()
    },
    # Linux 6.1 has no sched_exit_tp, so these take the path through a kprobe.
    "sleeps": Recording(
        "-t all -- waits sleeps 3", [("wall", ALL), ("offcpu", SLEEPING)], needs_6_1=True
    ),
    "mutex": Recording(
        "-t all -- waits mutex 2", [("lock", ON_LOCK), ("lock_blame", ON_LOCK)], needs_6_1=True
    ),
    "stall": Recording("-t offcpu -- waits mutex 3 2700000", [("offcpu", ALL)], needs_6_1=True),
    "memory": Recording("-t all -- heap_leak 0.3", [("faults", ALL), ("alloc", ALL)]),
    # With so small a budget the hooks are soon detached.
    "sampled": Recording(
        "-t lock,lock_blame --overhead-budget 0.001% -- waits mutex 6 1300000",
        [("lock", ON_LOCK), ("lock_blame", ON_LOCK)],
        needs_6_1=True,
    ),
    # Only the arm64 guest has a PMU. Its cycles follow the clock, at 1 GHz.
    **{
        f"cycles-{sampler}": Recording(
            f"-t cycles -F 499 {SAMPLERS[sampler]} -- stacks plain 0.3",
            [("cycles", ALL), ("__counter", CYCLES)],
            only_on="arm64",
        )
        for sampler in ("bpf", "perf")
    },
    **{
        f"hotplug-{sampler}": Recording(
            f"-t cpu -F 499 {SAMPLERS.get(sampler, '')} -- sh -ec '{HOTPLUG}'",
            [("cpu", ALL)],
            as_nobody=sampler == "nobody",
        )
        for sampler in ("bpf", "perf", "nobody")
    },
}


class Run:
    """What one guest made of the recordings."""

    def __init__(self, architecture, suite):
        self.architecture = architecture
        self.is_old = suite == "bullseye"
        commands = {"setup": LET_NOBODY_IN}
        for name, recording in RECORDINGS.items():
            if recording.only_on in (None, architecture) and not (
                self.is_old and recording.needs_6_1
            ):
                commands[name] = f"pilotlight record -o {name} {recording.arguments}"
                if recording.as_nobody:
                    commands[name] = f"su -p nobody -s /bin/sh -c {shlex.quote(commands[name])}"
                for kind, where in recording.views:
                    flags = f"-t {kind} --where '{where}' --format folded -o -"
                    commands[name, kind, where] = f"pilotlight export {name} {flags}"
        guest = Guest(architecture, suite)
        # Distributions are moving to return addresses that are signed.
        hardening = ["-mbranch-protection=standard"] if architecture == "arm64" else []
        programs = [
            guest.workload("stacks.c", *hardening),
            guest.workload("heap_leak.c"),
            guest.workload("waits.cc", "-std=c++20"),
        ]
        self._outcomes = dict(zip(commands, guest.run(list(commands.values()), programs)))

    def outcome(self, key):
        if key not in self._outcomes:
            skip_for_lack_of(f"a guest with what {key} needs")
        outcome = self._outcomes[key]
        assert outcome.status == 0, outcome.stderr
        return outcome

    def amounts(self, key):
        """What a command printed as lines that end in a number."""
        amounts = Counter()
        for line in self.outcome(key).stdout.splitlines():
            text, value = line.rsplit(" ", 1)
            amounts[text] += float(value)
        return amounts

    def folded(self, name, kind, where=ALL):
        self.outcome(name)
        return self.amounts((name, kind, where))


@pytest.fixture(scope="module", params=GUESTS, ids="-".join)
def run(request):
    return Run(*request.param)


def assert_amount(stacks, pattern, expected, within):
    assert amount(stacks, pattern) == pytest.approx(expected, rel=within), describe(stacks)


@pytest.mark.parametrize("name", ["bpf", "user", "sleeps"])
def test_the_kernel_accepts_every_program(run, name):
    assert not re.search("plain perf events|not collecting", run.outcome(name).stderr)


def test_memory_is_sampled_and_an_old_kernel_says_what_it_lacks(run):
    said = run.outcome("memory").stderr
    assert "plain perf events" not in said
    assert bool(re.search("not collecting offcpu.*Linux 6.1", said)) == run.is_old
    for kind in ("faults", "alloc"):
        assert amount(run.folded("memory", kind), MAIN + "fill_cache") > 0


@pytest.mark.parametrize("kind", CHAINS)
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_kind_of_stack_gets_its_time(run, sampler, kind):
    assert_amount(run.folded(sampler, "cpu"), CHAINS[kind], BURN * 1e9, within=0.2)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_kernel_frames_sit_on_the_users(run, sampler):
    stacks = run.folded(sampler, "cpu")
    # On arm64 the time goes to a function without a frame record, whose caller is only in the link
    # register. Under a page fault there, the kernel does not tell what that held.
    reading = Counter(
        {
            stack: value
            for stack, value in stacks.items()
            if re.search("in_kernel;.*vfs_read", stack) and "el1_abort" not in stack
        }
    )
    assert_share(reading, MAIN + r"in_kernel;[^;]*read;.*;vfs_read_\[k\];read_zero_\[k\]")


def test_sleeps_add_up_to_the_programs_own_clock(run):
    own, wall = run.amounts("sleeps"), run.folded("sleeps", "wall")
    assert_amount(wall, MAIN + ".*LongSleep", own["LongSleep"], within=0.05)
    assert_amount(wall, r"^[^\[].*ShortSleep", own["ShortSleep"], within=0.2)
    assert_amount(wall, r"^[^\[].*NeverWakes", own["elapsed"], within=0.05)
    assert_amount(wall, "", 3 * own["elapsed"], within=0.03)
    sleeping = run.folded("sleeps", "offcpu", SLEEPING)
    assert_share(sleeping, r"^[^\[].*(Long|Short)Sleep;.*sleep.*;__schedule_\[k\]", 0.99)


@pytest.mark.parametrize("function", ["Hold<", "WaitForMutex"])
def test_a_wait_has_one_stack_before_and_after_it_ends(run, function):
    assert_one_wait_stack(run.folded("stall", "offcpu"), function)


def test_stalls_are_seen_without_the_hooks(run):
    waited = run.amounts("sampled")["Wait"]
    assert_amount(run.folded("sampled", "lock", ON_LOCK), "WaitForMutex", waited, within=0.25)
    assert_amount(run.folded("sampled", "lock_blame", ON_LOCK), "Hold", waited, within=0.25)


def test_a_contended_lock_has_its_waiter_and_holder(run):
    waited = run.amounts("mutex")["Wait"]
    assert_amount(
        run.folded("mutex", "lock", ON_LOCK), MAIN + ".*WaitForMutex", waited, within=0.08
    )
    assert_amount(run.folded("mutex", "lock_blame", ON_LOCK), r"^[^\[].*Hold", waited, within=0.08)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_kernel_functions_seldom_seem_to_call_themselves(run, sampler):
    """Many would, if the link register were trusted after a function's own calls."""
    in_kernel = [stack for stack in run.folded(sampler, "cpu") if stack.endswith("_[k]")]
    doubled = [stack for stack in in_kernel if re.search(r";([^;]+);\1$", stack)]
    assert len(doubled) < 0.05 * len(in_kernel), doubled


@pytest.mark.parametrize("sampler", ["bpf", "perf", "nobody"])
def test_a_cpu_that_comes_online_or_comes_back_is_sampled(run, sampler):
    stacks = run.folded(f"hotplug-{sampler}", "cpu")
    for kind in ("plain", "forked", "realigned"):
        assert_amount(stacks, CHAINS[kind], BURN * 1e9, within=0.2)


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_cycles_are_sampled_and_counted(run, sampler):
    if run.architecture != "arm64":
        skip_for_lack_of("a qemu that emulates hardware counters for amd64")
    name = f"cycles-{sampler}"
    assert_amount(run.folded(name, "cycles"), CHAINS["plain"], 0.3e9, within=0.1)
    assert_amount(run.folded(name, "__counter", CYCLES), "", 0.3e9, within=0.1)
