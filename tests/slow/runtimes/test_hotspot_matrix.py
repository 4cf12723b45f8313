"""Every supported version of HotSpot, in each way of running code."""

import pytest

from support import java as checks
from support.capture import assert_share, record, share
from support.cli import pilotlight
from support.conda import conda_prefix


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


@pytest.mark.parametrize("version", [21, 25])
def test_virtual_threads(tmp_path, jdk):
    recording = record(tmp_path, *checks.java(jdk, "Virtual", 3))
    stacks = checks.stacks_of(recording, "--focus", r"^Virtual\.inner$")
    assert_share(stacks, r"^[^[]*;java\.util\.concurrent\.ForkJoinWorkerThread\.run;.*Continuation")


@pytest.mark.parametrize("old", [8, 11])
def test_other_versions_are_refused(tmp_path, old):
    prefix = conda_prefix(f"openjdk={old}")
    javac = (prefix / "bin/javac", "-d", tmp_path, checks.WORKLOADS / "Chain.java")
    recording = record(tmp_path, *javac)
    assert f"version {old} is not known" in pilotlight("check", recording, status=None).stdout
    assert share(checks.stacks_of(recording), r"com\.sun\.tools") == 0
