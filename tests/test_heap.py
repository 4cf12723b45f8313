"""The alloc and heap types: who allocates, and what stays live."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from support.capture import NOBODY, folded, running
from support.cli import PILOTLIGHT, Server, pilotlight, pilotlight_json, refusal, wait_for
from support.heap import ALLOCATORS, LIBRARY, MIB, by_function, plugin, preloading
from support.machine import require
from support.workloads import SOURCES, build_workload

UNOBSERVED = "[allocation not observed]"


def record(folder, *command, flags=(), **options):
    """A new recording, and the --from and --to flags of each phase that the command printed."""
    require("bpf")
    path = folder / "heap.pilot"
    done = pilotlight("record", "-t", "alloc,heap", "-o", path, *flags, "--", *command, **options)
    return path, phases_in(done.stdout)


def phases_in(output):
    lines = map(str.split, output.splitlines())
    return {name: ("--from", start, "--to", end) for name, start, end in lines}


def assert_volumes(path, mib):
    sizes = {"tiny": 48, "medium": 1024, "large": 2 * MIB}
    volumes = by_function(path, "alloc", sizes)
    counts = by_function(path, "alloc_objects", sizes)
    for name, size in sizes.items():  # 4,800 samples of each have an error of 1.4%.
        assert volumes[name] == pytest.approx(mib * MIB, rel=0.07)
        assert counts[name] == pytest.approx(mib * MIB / size, rel=0.07)


def assert_lifetimes(path, phases):
    def blocks(phase):
        sites = Counter()
        for stack, size in folded(path, "-t", "heap", *phases[phase]).items():
            sites[stack.partition(";main;")[2].split(";")[0]] += size
        return {
            site: round(size / (32 * MIB), 1) for site, size in sites.items() if size > 16 * MIB
        }

    in_both = ("kept", "not_resized", "trimmed", "remapped", "plugin_allocate")
    assert blocks("fork") == {
        **dict.fromkeys(in_both, 2),
        "freed_by_the_child": 1,
        "in_the_child": 1,
    }
    assert blocks("exec") == {"after_exec": 1}


def test_known_volumes_are_found_whatever_the_size(tmp_path):
    command = (build_workload("heap_volumes.c"), 600, "paced")
    path, _ = record(tmp_path, *command, flags=("--heap-interval", "128KiB"))
    assert_volumes(path, 600)
    stacks = folded(path, "-t", "alloc")
    assert all(stack.startswith("_start;") for stack in stacks)
    assert all(stack.endswith(";allocate_[i]") for stack in stacks), "our frames must not show"


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_way_to_allocate_counts_once_and_is_seen_freed(tmp_path, allocator):
    path, phases = record(
        tmp_path,
        build_workload("heap_families.cc"),
        flags=("--heap-interval", "4KiB"),
        env=preloading(*ALLOCATORS[allocator]),
    )
    families = "malloc calloc realloc reallocarray memalign aligned_alloc posix_memalign valloc new"
    families += " new_sized new_array new_nothrow new_aligned new_all mmap reservation"
    expected = {f"by_{name}": 1 for name in families.split()} | {"by_reservation": 0}
    for flags, unit in ((("alloc",), 16 * MIB), (("heap", *phases["end"]), 4 * MIB)):
        found = by_function(path, flags[0], expected, *flags[1:])
        assert {name: found[name] / unit for name in expected} == pytest.approx(expected, abs=0.05)
    assert by_function(path, "heap_objects", expected, *phases["end"])["by_new"] == 16


def test_blocks_are_followed_across_threads_dlclose_fork_and_exec(tmp_path):
    assert_lifetimes(*record(tmp_path, build_workload("heap_lifetimes.c"), plugin()))


@pytest.fixture
def public():
    """An installation and a folder that any user can reach, with a space in its path."""
    require("root")
    with tempfile.TemporaryDirectory(prefix="pilotlight heap ") as name:
        folder = Path(name)
        folder.chmod(0o777)
        for place, file in (("bin", PILOTLIGHT), ("lib", LIBRARY)):
            (folder / place).mkdir()
            shutil.copy(file, folder / place)
        yield folder


def as_nobody(folder, *arguments):
    require("perf_event_paranoid=2", "breakpoints")
    command = [*NOBODY, folder / "bin/pilotlight", "record", "--cache-dir", "", *arguments]
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "profile.pilot", phases_in(done.stdout)


def test_an_ordinary_user_gets_the_same_from_a_commands_children(public):
    program = shutil.copy(build_workload("heap_lifetimes.c"), public)
    command = ("sh", "-c", '"$0" "$1"; true', program, shutil.copy(plugin(), public))
    assert_lifetimes(*as_nobody(public, "-t", "cpu,heap", "--", *command))


def test_an_ordinary_user_can_attach(public):
    program = shutil.copy(build_workload("heap_leak.c"), public)
    environment = preloading(LIBRARY.name) | {"LD_LIBRARY_PATH": str(public / "lib")}
    with running(*NOBODY, program, 600, 16, env=environment) as process:
        wait_for(lambda: os.readlink(f"/proc/{process.pid}/exe") == program)
        path, _ = as_nobody(public, "-t", "heap", "-p", process.pid, "-d", "1.5s")
    assert by_function(path, "heap", ["lose_request"])["lose_request"] > 0


def test_up_finds_a_process_with_its_own_copy_and_counts_what_it_held_before(tmp_path):
    require("bpf")
    environment = preloading(shutil.copy(LIBRARY, tmp_path)) | {"PILOTLIGHT_HEAP_INTERVAL": "64K"}
    with running(build_workload("heap_leak.c"), 600, env=environment) as process:
        statm = Path(f"/proc/{process.pid}/statm")
        wait_for(lambda: int(statm.read_text().split()[1]) * os.sysconf("SC_PAGESIZE") > 70 * MIB)
        data = tmp_path / "data"
        with Server("up", "-t", "heap", "-p", process.pid, "--data", data):
            wait_for(lambda: "lose_request" in pilotlight("top", data, status=None).stdout)
    live = by_function(data, "heap", [UNOBSERVED, "fill_cache"])
    assert live[UNOBSERVED] > 50 * MIB
    assert live["fill_cache"] == 0


def test_frees_are_not_lost_with_the_samples(tmp_path):
    """While the profiler is stopped its ring overflows, and the program frees all that it took."""
    script = (
        "import os, signal, time\n"
        "held = [bytes(1 << 20) for _ in range(64)]\n"
        "time.sleep(0.5)\n"
        "os.kill(os.getppid(), signal.SIGSTOP)\n"
        "held = [bytes(1 << 16) for _ in range(20000)]\n"
        "del held\n"
        "os.kill(os.getppid(), signal.SIGCONT)\n"
        "time.sleep(1.5)\n"
        "print('end', time.time() - 0.1, time.time() - 0.05)\n"
    )
    command = ("/usr/bin/python3", "-c", script)
    path, phases = record(tmp_path, *command, flags=("--heap-interval", "4KiB", "--unwind", "user"))
    assert pilotlight_json("check", path, "-t", "alloc")["lost_samples"] > 0
    assert 0 < sum(folded(path, "-t", "heap", *phases["end"]).values()) < 16 * MIB


def test_a_leak_is_told_from_a_cache_and_from_churn(tmp_path):
    command = (build_workload("heap_leak.c"), 10, 12)
    path, _ = record(tmp_path, *command, flags=("--heap-interval", "128KiB"))
    (leak,) = pilotlight_json("findings", path)["findings"]
    assert (leak["kind"], leak["function"]) == ("leak", "lose_request")
    # The slope of 960 samples has an error of 4%, and a busy machine makes it read low.
    assert leak["size"]["value"] == pytest.approx(12 * MIB, rel=0.22)
    notes = pilotlight_json("check", path, "-t", "heap", status=None)["notes"]
    assert any("the sampled heap" in note and "resident" in note for note in notes)


@pytest.mark.parametrize(
    "flags, reason",
    [
        (["-static"], "linked statically"),
        (["-fsanitize=address"], "sanitizer"),
        ([SOURCES / "heap_own_malloc.c"], "its own malloc"),
    ],
)
def test_it_says_when_preloading_cannot_work(tmp_path, flags, reason):
    require("bpf")
    script = tmp_path / "script"
    script.write_text(f"#!{build_workload('heap_volumes.c', *flags)}\n")
    script.chmod(0o755)
    warning = pilotlight("record", "-t", "alloc", "--", script, cwd=tmp_path).stderr.splitlines()[0]
    assert reason in warning and "-t faults" in warning


def test_it_says_that_a_setuid_program_ignores_the_library(public):
    require("bpf")
    program = shutil.copy("/bin/true", public)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    assert "setuid" in pilotlight("record", "-t", "heap", "--", program, cwd=public).stderr


def test_it_says_how_to_start_a_process_that_lacks_the_library(tmp_path):
    require("bpf", "breakpoints")
    with running("sleep", 600) as process:
        flags = ("-t", "heap", "--no-bpf", "-p", process.pid, "-d", "0.1s")
        done = pilotlight("record", *flags, cwd=tmp_path)
    assert f"LD_PRELOAD={LIBRARY}" in done.stderr and "-t faults" in done.stderr


def test_another_file_under_the_librarys_name_is_not_probed(tmp_path):
    require("bpf")
    impostor = shutil.copy(plugin(), tmp_path / LIBRARY.name)
    command = ("env", f"LD_PRELOAD={impostor}", "sleep", 0.2)
    done = pilotlight("record", "-t", "heap", "--", *command, cwd=tmp_path)
    assert "not one that this version knows" in done.stderr


def test_the_interval_is_checked(tmp_path):
    def usage(*flags):
        return refusal("record", *flags, "--", "true", status=2, cwd=tmp_path)

    assert "1KiB to 1GiB" in usage("-t", "alloc", "--heap-interval", "10")
    assert "needs -t alloc" in usage("--heap-interval", "64KiB")
