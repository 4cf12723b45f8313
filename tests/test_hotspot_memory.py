"""Java's allocations and heap, on this machine's JVM. tests/slow/runtimes has the others."""

import platform
import signal
import subprocess
import time

import pytest

from support import java_memory as checks
from support.capture import folded, record, running
from support.cli import Server, pilotlight, wait_for
from support.java import java, own_jdk
from support.java_memory import Hook
from support.machine import LACKS, require

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64", reason=LACKS + "x86-64, on which HotSpot's frames are known"
)


def test_allocations_by_function_and_class_in_a_stripped_jvm(tmp_path):
    # The JVM looks for the rest of its JDK beside its library.
    server = tmp_path / "lib/server"
    server.mkdir(parents=True)
    for part in (own_jdk() / "conf", *own_jdk().glob("lib/*")):
        if part.name != "server":
            (tmp_path / part.relative_to(own_jdk())).symlink_to(part)
    library = own_jdk() / "lib/server/libjvm.so"
    subprocess.run(["strip", "-o", server / library.name, library], check=True)
    checks.check_allocations(tmp_path, own_jdk(), f"-XXaltjvm={server}")


def test_probes_back_off_and_leave_with_us(tmp_path):
    require("bpf")
    # 20,000 TLABs a second.
    program = java(own_jdk(), "-XX:TLABSize=4k", "-XX:-ResizeTLAB", "Heap", 600, 0, 80, 0)
    with running(*program) as jvm, Server("up", "-p", jvm.pid, "--data", tmp_path) as up:
        hook = Hook(own_jdk(), jvm.pid)
        wait_for(hook.is_probed)
        probed = []
        for _ in range(400):
            probed.append(hook.is_probed())
            time.sleep(0.01)
        assert sum(probed) < 0.5 * len(probed)
        wait_for(
            lambda: pilotlight("top", up.url, "-t", "alloc", status=None).stdout.count("churn")
        )
        wait_for(hook.is_probed)
        up.stop(signal.SIGKILL)
        wait_for(lambda: not hook.is_probed())
        time.sleep(0.5)
        assert jvm.poll() is None


def test_a_jvm_without_tlabs_is_not_probed(tmp_path):
    program = java(own_jdk(), "-XX:-UseTLAB", "Heap", 3, 0, 1, 0)
    recording = record(tmp_path, *program, flags=("-t", "cpu,alloc"))
    assert "-XX:-UseTLAB" in pilotlight("check", recording, "-t", "alloc", status=None).stdout
    # The JVM's native memory has no class, and may be committed beneath any method.
    assert not folded(recording, "-t", "alloc", "--where", '{class!=""}')


def test_the_live_heap_follows_a_leak_and_not_churn(tmp_path):
    collectors = [(f"-XX:+Use{name}GC", "-Xmn12m") for name in ("G1", "Serial", "Parallel")]
    checks.check_live_heap(tmp_path, own_jdk(), collectors)
