"""Awkward stacks come out whole, with the exact chain of calls."""

import math
import os
import platform
import shutil
import subprocess

import pytest

from support.capture import (
    amount,
    assert_share,
    by_label,
    describe,
    folded,
    record,
    record_timed,
    running,
    share,
)
from support.cli import BUILD, pilotlight
from support.machine import require, skip_for_lack_of
from support.sanitizers import SLOWDOWN
from support.workloads import SOURCES, build_workload

# From the entry point to main, through libc's own frames.
MAIN = r"^_start;(?:[^;]+;){1,3}main;"
FROM_ENTRY = r"^[^;\[]+;__libc_start_main[^;]*;"  # For a program without symbols.
THREAD = r"^[^;\[]*clone[^;]*;(?:[^;]+;)?"
TRAMPOLINE = r"(?:spin_\[i\];)?[^;]+;"
LEAF = r"leaf(;|$)"

CHAINS = {
    "plain": MAIN + "plain;" + LEAF,
    "signalled": MAIN + "signalled;interrupted;" + TRAMPOLINE + "on_signal;" + LEAF,
    "realigned": MAIN + "realigned;" + LEAF,
    "large_frame": MAIN + "large_frame;" + LEAF,
    "ends_in_call": MAIN + "ends_in_call;never_returns;" + LEAF,
    "outlived_main": THREAD + "thread_main;" + LEAF,
    "forked": MAIN + "forked;" + LEAF,
    "vforked": MAIN + "vforked;never_returns;" + LEAF,
    "in_vdso": MAIN + "in_vdso(;|$)",
    "in_plt": MAIN + "in_plt(;|$)",
    "coroutine": r"^[^;\[]+;coroutine_main;" + LEAF,
}
# These leave the part of the stack that is copied, so only the kernel can walk them.
KERNEL_ONLY_CHAINS = {
    "untouched_frame": MAIN + "untouched_frame;" + LEAF,
    "signalled_on_other_stack": MAIN + "signalled_on_other_stack;interrupted;.*on_signal;" + LEAF,
}
# Seconds and samples a second, where the usual ones will not do.
PACES = {
    "large_frame": (2, 49),  # Eight copies crowd the ring, so a slow reader needs time.
    "signalled": (1.5, 499),  # It spins for a few of the kernel's ticks until the signal comes.
}


@pytest.fixture
def stacks():
    return build_workload("stacks.c")


@pytest.mark.parametrize("unwind", ["kernel", "user"])
@pytest.mark.parametrize("kind", CHAINS)
def test_kinds_of_stack(tmp_path, stacks, kind, unwind, approx_cpu):
    seconds, rate = PACES.get(kind, (0.5, 499))
    recording = record(tmp_path, stacks, kind, seconds, flags=("-F", rate, "--unwind", unwind))
    seen = folded(recording)
    assert_share(seen, CHAINS[kind])
    # Nor may samples vanish. This is four standard errors, were they independent.
    within = 4 / math.sqrt(seconds * rate)
    assert amount(seen, CHAINS[kind]) == approx_cpu(seconds * 1e9, rel=within)


@pytest.mark.parametrize("kind", KERNEL_ONLY_CHAINS)
def test_stacks_that_cannot_be_copied(tmp_path, stacks, kind):
    assert_share(folded(record(tmp_path, stacks, kind, 1.5)), KERNEL_ONLY_CHAINS[kind])


def test_a_copy_that_stops_short_says_so(tmp_path, stacks):
    flags = ("-F", 499, "--unwind", "user")
    recording = record(tmp_path, stacks, "untouched_frame", 0.3, flags=flags)
    assert_share(folded(recording), r"^\[cut: stack too large\];untouched_frame;leaf")


def test_deep_stacks_are_whole_up_to_the_limit(tmp_path, stacks):
    within = folded(record(tmp_path, stacks, "deep", 0.3, 1500))
    assert_share(within, MAIN + "deep;(?:recurse;){1500}" + LEAF)
    beyond = folded(record(tmp_path, stacks, "deep", 0.3, 5000))
    assert_share(beyond, r"^\[cut: too deep\];(?:recurse;){2000,}" + LEAF)


BUILDS = {
    "static": (None, "-static"),
    "static-pie": (None, "-static-pie"),
    "not-pie": (None, "-no-pie"),
    "lld": ("clang-19", "-fuse-ld=lld"),
    "mold": (None, "-fuse-ld=mold"),
    "musl": ("musl-gcc",),
    "musl-static": ("musl-gcc", "-static"),
    "debug-frame": (None, "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
    "frame-pointers": (
        *(None, "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
        *("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"),
    ),
}


@pytest.mark.parametrize("build", BUILDS)
def test_kinds_of_binary(tmp_path, build):
    compiler, *flags = BUILDS[build]
    program = build_workload("stacks.c", *flags, compiler=compiler)
    seen = folded(record(tmp_path, program, "plain", 0.4))
    assert_share(seen, r"^_start;(?:[^;]+;){0,4}main;plain;" + LEAF)


def test_identity_changes_at_exec(tmp_path, stacks):
    recording = record(tmp_path, stacks, "before_exec", 0.25, build_workload("shares.c"), 0.25)
    assert_share(folded(recording, "--where", '{exe="stacks"}'), MAIN + "before_exec(;|$)")
    assert_share(folded(recording, "--where", '{exe="shares"}'), MAIN + "(sixty|sort_pair|ten)")


@pytest.mark.parametrize("replaced", [False, True])
def test_a_binary_that_is_gone_from_disk(tmp_path, stacks, replaced):
    program = shutil.copy(stacks, tmp_path / "program")
    successor = [shutil.copy(build_workload("shares.c"), tmp_path / "next")] if replaced else []
    recording = record(tmp_path, program, "unlinked", 0.3, program, *successor)
    assert_share(folded(recording), MAIN + "unlinked;" + LEAF)


def test_a_binary_overwritten_in_place_is_read_anew(tmp_path, stacks, approx_cpu):
    script = f"cp {stacks} p; ./p plain 0.3; sleep 1; cp {build_workload('shares.c')} p; ./p 0.25"
    seen = folded(record(tmp_path, "sh", "-c", script, cwd=tmp_path), "--where", '{exe="p"}')
    assert amount(seen, MAIN + "plain;leaf") == approx_cpu(0.3e9, rel=0.1)
    assert amount(seen, MAIN + "sixty") == approx_cpu(0.15e9, rel=0.1)


def test_a_process_whose_first_thread_has_gone_can_be_joined(tmp_path, stacks):
    require("bpf")
    with running(stacks, "outlived_main", 60) as program:
        pilotlight("record", "-p", program.pid, "-d", "1s", "-F", 499, "-o", tmp_path / "r")
    assert_share(folded(tmp_path / "r"), CHAINS["outlived_main"])


def test_other_mount_and_pid_namespaces(tmp_path, stacks):
    inside = f"mount -t tmpfs none {tmp_path}/root && cp {stacks} {tmp_path}/root/boxed"
    (tmp_path / "root").mkdir()
    command = ("unshare", "--mount", "--pid", "--fork", "sh", "-c")
    recording = record(tmp_path, *command, f"{inside} && {tmp_path}/root/boxed plain 0.4")
    assert_share(folded(recording, "--where", '{exe="boxed"}'), CHAINS["plain"])


def plugin(name, frame):
    flags = ("-shared", "-fPIC", f"-DNAME={name}", f"-DFRAME={frame}")
    return build_workload("plugin.c", *flags, name=f"{name}.so")


@pytest.mark.parametrize("rounds, seconds", [(2, 0.4), (150, 0.003)])
def test_another_library_at_the_same_address(tmp_path, rounds, seconds):
    require("bpf")
    libraries = plugin("work_a", 200), plugin("work_b", 2000)
    host = build_workload("plugin_host.c")
    arguments = ("-F", 999, "-o", tmp_path / "r", "--", host, "swap", rounds, seconds, *libraries)
    assert len(set(pilotlight("record", *arguments).stdout.split())) == 1
    seen = folded(tmp_path / "r", "--focus", "^work_")
    right = "(run_even;run;plugin_entry;work_a|run_odd;run;plugin_entry;work_b)"
    assert_share(seen, MAIN + right)
    assert share(seen, "run_even;.*work_b|run_odd;.*work_a") == 0, describe(seen)


def test_hundreds_of_mappings(tmp_path):
    original = plugin("work_a", 200)
    libraries = [shutil.copy(original, tmp_path / f"copy{number}.so") for number in range(300)]
    recording = record(tmp_path, build_workload("plugin_host.c"), "keep", 2, 0.002, *libraries)
    assert_share(
        folded(recording, "--focus", "^work_a"), MAIN + "run_[a-z]+;run;plugin_entry;work_a"
    )


def test_the_dynamic_loader(tmp_path):
    script = "for run in $(seq 150); do /usr/bin/curl --version || sqlite3 --version; done"
    recording = record(tmp_path, "sh", "-c", script)
    assert share(folded(recording), r"^\[cut") < 0.05
    assert share(folded(recording), "_dl_|ld-linux") > 0.2


@pytest.mark.parametrize("algorithm", [("rsa2048",), ("-evp", "sha512"), ("-evp", "aes-128-gcm")])
def test_hand_written_assembly(tmp_path, algorithm):
    if platform.machine() != "x86_64":
        skip_for_lack_of("x86-64, on which OpenSSL describes its assembly's frames")
    command = ("openssl", "speed", "-seconds", 1, "-bytes", 16384, *algorithm)
    assert_share(folded(record(tmp_path, *command)), FROM_ENTRY)


def test_a_huge_binary_is_whole_on_the_least_memory(tmp_path):
    browser = ("chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile")
    command = ("unshare", "--net", *browser, "--dump-dom", "about:blank")
    flags = ("-F", 199, "--memory-budget", "32MB", "--cache-dir", "")
    seen = folded(record(tmp_path, *command, flags=flags), "--focus", r"^chromium\+")
    assert share(seen, r"^\[cut") < 0.05, describe(seen)


# Whole stacks that belong to no goroutine: the monitor thread, and the scheduler after each
# preemption. Their share follows what waking a thread costs on the machine.
GO_SCHEDULER = r"^runtime.(mstart|mcall|morestack)(?!.*(main\.|runtime.Stack|cgocall))"


@pytest.fixture(scope="module")
def stripped_go():
    program = BUILD / "workloads" / "gostacks"
    command = ["go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program]
    subprocess.run(
        command, cwd=SOURCES / "gostacks", env={**os.environ, "CGO_ENABLED": "1"}, check=True
    )
    return program


@pytest.mark.parametrize(
    "kind, chain",
    [
        ("go", r"main.inGo;main.inlined_\[i\]"),
        ("system", r"main.onSystemStack;runtime.Stack"),
        ("c", r"main.inC;.*runtime.cgocall;.*runtime.asmcgocall;[^;]+"),
        (
            "callback",
            r"main.throughC;(.*runtime.asmcgocall;.*;crosscall2;.*;main.calledBack.*){2};main.inGo",
        ),
    ],
)
def test_stripped_go(tmp_path, stripped_go, kind, chain, approx_cpu):
    recording, own = record_timed(tmp_path, stripped_go, kind, 1.5 * SLOWDOWN)
    stacks = folded(recording)
    chain = r"^runtime.goexit;runtime.main;main.main;" + chain
    assert amount(stacks, chain) == approx_cpu(own["work"], rel=0.08), describe(stacks)
    assert_share(stacks, f"{chain}|{GO_SCHEDULER}")
    assert list(by_label(recording, "exe")) == ["gostacks"]
