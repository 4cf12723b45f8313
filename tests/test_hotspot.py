"""Java's frames, on this machine's JVM. tests/slow/runtimes has the other versions."""

import platform
import subprocess

import pytest

from support import java as checks
from support.capture import assert_share, record, running, share
from support.cli import pilotlight, pilotlight_json, wait_for
from support.java import STEADY, THREAD_START, WORKLOADS, java, own_jdk, stacks_of
from support.machine import LACKS, require

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64", reason=LACKS + "x86-64, on which HotSpot's frames are known"
)


def line_of(marker):
    lines = (WORKLOADS / "Chain.java").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(marker))


@pytest.mark.parametrize("mode", ["default", "interpreted"])
def test_a_known_chain_has_its_files_and_lines(tmp_path, mode):
    recording = checks.check_chain(tmp_path, own_jdk(), mode)
    rows = pilotlight_json("top", recording, *STEADY, "--by", "line", "-n", 0)["rows"]
    most = max(row["total"] for row in rows)
    for marker in ("repeat calls", "outer calls", "middle calls", "inner works"):
        place = f"Chain.java:{line_of(marker)}"
        assert sum(row["total"] for row in rows if place in row["name"]) > 0.9 * most, rows


def test_prologues_adapters_and_stubs(tmp_path):
    checks.check_calls(tmp_path, own_jdk(), "default")


def test_java_calls_c_calls_java(tmp_path):
    checks.check_jni(tmp_path, own_jdk())


def test_locks_are_told_from_idleness(tmp_path):
    checks.check_locks(tmp_path, own_jdk())


def test_unloaded_code_gets_no_stale_name(tmp_path):
    checks.check_unloading(tmp_path, own_jdk())


def test_a_running_jvm_without_bpf(tmp_path):
    require("bpf")
    path = tmp_path / "attached.pilot"
    with running(*java(own_jdk(), "Chain", 600)) as jvm:
        names = ("sh", "-c", f"cat /proc/{jvm.pid}/task/*/comm")
        wait_for(lambda: "steady" in subprocess.run(names, capture_output=True, text=True).stdout)
        pilotlight("record", "-o", path, "--no-bpf", "-F", 499, "-p", jvm.pid, "-d", "2s")
    assert_share(stacks_of(path, *STEADY), THREAD_START + r".*;Chain\.outer;.*;Chain\.inner")


def test_javac_and_the_compiler_threads(tmp_path):
    javac = (own_jdk() / "bin/javac", "-d", tmp_path, WORKLOADS / "Locks.java")
    checks.warm_cache(own_jdk())
    recording = record(tmp_path, *javac)
    compilers = stacks_of(recording, "--where", '{thread=~"C[12] Compiler.*"}')
    assert share(compilers, r"^\[cut|\[unknown Java") < 0.02
    assert share(stacks_of(recording), r"javac\.main\.JavaCompiler\.compile;") > 0.1
