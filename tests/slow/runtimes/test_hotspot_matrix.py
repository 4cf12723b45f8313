"""Every supported version of HotSpot, in each way of running code."""

import pytest

from support import java as checks
from support import java_memory, java_waits
from support.capture import record, share
from support.cli import pilotlight
from support.conda import conda_prefix

OBJECT_LAYOUTS = [
    "-XX:+UseCompactObjectHeaders",
    "-XX:-UseCompressedOops -XX:-UsePerfData",
    "-XX:+UseZGC -XX:+ZGenerational",
]


@pytest.fixture(params=[17, 21, 25])
def version(request):
    return request.param


@pytest.fixture
def jdk(version):
    return conda_prefix(f"openjdk={version}") / "lib/jvm"


@pytest.mark.parametrize("mode", checks.MODES)
def test_known_chain(tmp_path, jdk, mode):
    checks.check_chain(tmp_path, jdk, mode)


@pytest.mark.parametrize("mode", checks.MODES)
def test_prologues_adapters_and_stubs(tmp_path, jdk, mode):
    checks.check_calls(tmp_path, jdk, mode)


def test_jni(tmp_path, jdk):
    checks.check_jni(tmp_path, jdk)


@pytest.mark.parametrize(
    "flags",
    [
        ("-Xint",),
        ("-Xcomp", "-XX:CompileCommand=compileonly,Locks::*", "-XX:TieredStopAtLevel=1"),
        ("-Xcomp", "-XX:CompileCommand=compileonly,Locks::*", "-XX:-TieredCompilation"),
    ],
    ids=["interpreted", "c1", "c2"],
)
def test_locks(tmp_path, jdk, flags):
    checks.check_locks(tmp_path, jdk, *flags)


def test_unloading(tmp_path, jdk):
    checks.check_unloading(tmp_path, jdk)


@pytest.mark.parametrize("waiters", [1, 3, 8])
@pytest.mark.parametrize("kind", java_waits.LOCKS)
def test_holders(tmp_path, jdk, kind, waiters):
    java_waits.check_holder(tmp_path, jdk, kind, waiters)


@pytest.mark.parametrize("flags", OBJECT_LAYOUTS)
def test_deadlocks_and_names(tmp_path, jdk, flags):
    flags = ("-XX:+IgnoreUnrecognizedVMOptions", *flags.split())
    java_waits.check_deadlock(tmp_path, jdk, *flags)
    java_waits.check_names(tmp_path, jdk, *flags)


@pytest.mark.parametrize("collector", ["G1", "Serial", "Parallel", "Z"])
def test_allocations(tmp_path, jdk, collector):
    java_memory.check_allocations(tmp_path, jdk, f"-XX:+Use{collector}GC")


def test_live_heap(tmp_path, jdk):
    collectors = [(f"-XX:+Use{name}GC", "-Xmn12m") for name in ("G1", "Serial", "Parallel")]
    java_memory.check_live_heap(tmp_path, jdk, collectors)


@pytest.mark.parametrize("old", [8, 11])
def test_other_versions_are_refused(tmp_path, old):
    prefix = conda_prefix(f"openjdk={old}")
    javac = (prefix / "bin/javac", "-d", tmp_path, checks.WORKLOADS / "Chain.java")
    recording = record(tmp_path, *javac)
    assert f"version {old} is not known" in pilotlight("check", recording, status=None).stdout
    assert share(checks.stacks_of(recording), r"com\.sun\.tools") == 0
