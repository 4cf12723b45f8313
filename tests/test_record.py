"""`record`: its numbers, its targets, how it ends, and what it refuses."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.capture import (
    OWN_PID_NAMESPACE,
    amount,
    assert_share,
    by_label,
    cpu_seconds,
    folded,
    record,
    record_timed,
    running,
    share,
    total,
)
from support.cli import PILOTLIGHT, pilotlight, refusal, wait_for
from support.machine import require, skip_for_lack_of
from support.workloads import build_workload


@pytest.fixture(autouse=True)
def can_capture():
    require("bpf")


@pytest.fixture
def stacks():
    return build_workload("stacks.c")


def test_known_shares_are_reported(tmp_path, approx_cpu):
    recording = record(tmp_path, build_workload("shares.c"), 3)
    stacks = folded(recording)
    assert amount(stacks, r";main;sixty(;|$)") == approx_cpu(1.8e9, rel=0.025)
    assert amount(stacks, r";main;sort_pair;.*qsort.*;thirty(;|$)") == approx_cpu(0.9e9, rel=0.04)
    assert amount(stacks, r";main;ten_\[i\]") == approx_cpu(0.3e9, rel=0.07)
    assert_share(stacks, r"^_start;", at_least=0.995)
    assert total(recording) == approx_cpu(3e9, rel=0.03)


def test_a_program_in_step_with_the_rate_is_measured_truly(tmp_path):
    program = build_workload("lockstep.c")
    recording, own = record_timed(tmp_path, "nice", "-n", -20, program, 8, flags=("-F", 99))
    # In step with it, a profiler would find all or nothing there.
    truth = own["quarter"] / own["all"]
    assert share(folded(recording), r";quarter") == pytest.approx(truth, abs=0.05)


def test_short_processes_get_their_share(tmp_path, stacks, approx_cpu):
    command = (stacks, "spawn_many", 0, 300, stacks, "timed", 0.004)
    recording, own = record_timed(tmp_path, *command, flags=("-F", 199))
    stacks = folded(recording)
    # Each process is hit or missed, so the 240 samples have an error of 3 to 5%.
    assert amount(stacks, ";main;timed;leaf") == approx_cpu(own["cpu"], rel=0.18)
    assert share(stacks, r"^\[cut") < 0.05


def test_a_compiler_run_is_whole_and_complete(tmp_path, approx_cpu):
    for number in range(25):
        body = "".join(f'int f{n}(int x) {{ return printf("%d", x * {n}); }}\n' for n in range(40))
        (tmp_path / f"unit{number}.c").write_text("#include <stdio.h>\n" + body)
    recording = record(tmp_path, "sh", "-c", "gcc -O2 -c unit*.c", cwd=tmp_path)
    assert share(folded(recording), r"^\[cut") < 0.03
    assert total(recording) == approx_cpu(total(recording, "-t", "__kernel_cpu"), rel=0.06)
    assert {"cc1", "x86_64-linux-gnu-as", "aarch64-linux-gnu-as"} & set(by_label(recording, "exe"))


def test_samples_carry_their_labels(tmp_path, stacks):
    environment = {
        **os.environ,
        "OTEL_SERVICE_NAME": "checkout",
        "OTEL_RESOURCE_ATTRIBUTES": "team=a,service.version=1.2%2B3",
        "PASSWORD": "hunter2-in-environment",
    }
    command = (stacks, "outlived_main", 0.3, "hunter2-in-arguments")
    flags = ("-F", 999, "--label", "region=eu west")
    recording = record(tmp_path, *command, flags=flags, env=environment)
    expected = {
        "service_name": "checkout",
        "version": "1.2+3",
        "exe": "stacks",
        "thread": "busy thread",
        "region": "eu west",
        "source": "capture",
        "host": os.uname().nodename,
    }
    for label, value in expected.items():
        values = by_label(recording, label)
        assert values[value] > 0.95 * sum(values.values()), label
    notes = subprocess.check_output(["readelf", "-n", stacks], text=True)
    assert re.search(r"Build ID: (\w+)", notes)[1] in by_label(recording, "build_id")
    assert b"hunter2" not in recording.read_bytes()
    assert recording.stat().st_mode & 0o077 == 0


def test_a_script_names_its_service(tmp_path):
    script = tmp_path / "billing.py"
    script.write_text("sum(range(10**7))")
    assert "billing.py" in by_label(
        record(tmp_path, "/usr/bin/python3", "-u", script), "service_name"
    )


def total_so_far(path):
    return pilotlight("top", path, "--json", status=None).returncode == 0 and total(path)


def test_a_pid_brings_its_children_and_nothing_else(tmp_path, stacks, approx_cpu):
    path = tmp_path / "p.pilot"
    script = f"{stacks} plain 60 & read go; kill $!; {stacks} forked 0.5; wait"
    with running(build_workload("shares.c"), 60):
        with running("sh", "-c", script, stdin=subprocess.PIPE) as shell:
            with running(PILOTLIGHT, "record", "-p", shell.pid, "-F", 499, "-o", path) as recorder:
                wait_for(lambda: total_so_far(path) > 0.3e9)
                shell.stdin.close()
                assert recorder.wait(60) == 0
    seen = folded(path)
    assert amount(seen, "main;plain;leaf") > 0.27e9
    assert amount(seen, "main;forked;leaf") == approx_cpu(0.5e9, rel=0.1)
    assert "shares" not in by_label(path, "exe")


@pytest.mark.parametrize("hierarchy", ["", "unified", "pids"])
def test_a_cgroup_brings_its_members_and_nothing_else(tmp_path, stacks, hierarchy):
    mount = Path("/sys/fs/cgroup", hierarchy)
    if not os.access(mount / "cgroup.procs", os.W_OK):
        skip_for_lack_of(f"writable cgroups at {mount}")
    cgroup = mount / f"pilotlight-test-{os.getpid()}"
    (cgroup / "inner").mkdir(parents=True)
    join = f"sleep 0.5; echo $$ > {cgroup}/inner/cgroup.procs; exec {stacks} plain 60"
    try:
        with running(build_workload("shares.c"), 60), running("sh", "-c", join):
            pilotlight("record", "--cgroup", cgroup, "-d", "2s", "-F", 499, "-o", tmp_path / "c")
    finally:
        (cgroup / "inner").rmdir()
        cgroup.rmdir()
    assert_share(folded(tmp_path / "c"), "^_start;.*;main;plain;leaf")


def test_everything_means_our_pid_namespace(tmp_path, stacks):
    script = f"{stacks} plain 60 & exec {PILOTLIGHT} record -a -d 1s -F 499 -o {tmp_path}/a"
    with running(build_workload("shares.c"), 60):
        subprocess.run([*OWN_PID_NAMESPACE, "sh", "-c", script], check=True, capture_output=True)
    assert set(by_label(tmp_path / "a", "exe")) <= {"stacks", "pilotlight"}
    mine = ("--where", '{exe="stacks"}')
    assert list(by_label(tmp_path / "a", "pid", *mine)) == ["2"]
    assert_share(folded(tmp_path / "a", *mine), "^_start;.*;main;plain;leaf")


def test_the_command_keeps_its_streams_and_status(tmp_path):
    done = pilotlight(
        *("record", "-o", tmp_path / "r", "--", "sh", "-c", "cat; echo oops >&2; exit 7"),
        input="hello",
        status=7,
    )
    assert done.stdout == "hello" and "oops" in done.stderr
    pilotlight("record", "-o", tmp_path / "r", "--", "sh", "-c", "kill -9 $$", status=137)


def test_a_duration_ends_the_command(tmp_path, stacks):
    recording = record(tmp_path, stacks, "plain", 600, flags=("-d", "1s"))
    assert 0 < total(recording) < 1.5e9


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_keeps_what_was_sampled(tmp_path, stacks, how):
    path = tmp_path / "r.pilot"
    with running(stacks, "plain", 600) as program:
        with running(PILOTLIGHT, "record", "-p", program.pid, "-o", path) as recorder:
            before = wait_for(lambda: total_so_far(path))
            time.sleep(0.3)
            recorder.send_signal(how)
            assert recorder.wait(60) == (-how if how == signal.SIGKILL else 0)
        used = cpu_seconds(program.pid)
        wait_for(lambda: cpu_seconds(program.pid) > used, 10, "the program to run on")
    assert total(path) >= before
    assert_share(folded(path), "main;plain;leaf")


def test_no_kernel_address_is_kept(tmp_path, stacks):
    require("kernel_names")
    recording = record(tmp_path, stacks, "in_kernel", 0.3)
    assert_share(folded(recording), r"^_start;.*;main;in_kernel;.*read.*;vfs_read_\[k\]", 0.9)
    exported = pilotlight("export", recording, "--format", "pprof", "-o", tmp_path / "k.pb.gz")
    raw = subprocess.check_output(["go", "tool", "pprof", "-raw", tmp_path / "k.pb.gz"], text=True)
    assert exported.stdout == "" and "vfs_read" in raw and "0xffff" not in raw


COUNT_OWN_EVENTS = """
import json, mmap, os, resource, threading, time
def work():
    for _ in range(200): time.sleep(0.0001)
    pages = mmap.mmap(-1, 500 * mmap.PAGESIZE)
    pages[::mmap.PAGESIZE] = b"x" * 500
    until = time.thread_time() + 0.02
    while time.thread_time() < until: pass
for _ in range(10):
    if os.fork() == 0:
        work()
        os._exit(0)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    os.wait()
both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
own = json.dumps({
    "task-clock": sum(used.ru_utime + used.ru_stime for used in both) * 1e9,
    "context-switches": sum(used.ru_nvcsw + used.ru_nivcsw for used in both),
    "page-faults": sum(used.ru_minflt + used.ru_majflt for used in both),
})
os.write(os.open("own.json", os.O_WRONLY | os.O_CREAT), own.encode())
os._exit(0)  # Shutting Python down would add events.
"""


def test_a_recording_counts_the_events_of_tasks_that_have_ended(tmp_path, approx_cpu):
    recording = record(tmp_path, "/usr/bin/python3", "-c", COUNT_OWN_EVENTS, flags=(), cwd=tmp_path)
    counted = by_label(recording, "event", "-t", "__counter")
    for event, own in json.loads((tmp_path / "own.json").read_text()).items():
        approx = approx_cpu if event == "task-clock" else pytest.approx
        assert counted[event] == approx(own, rel=0.05), event


def test_a_recording_leaves_out_events_from_before_it(tmp_path):
    require("bpf")
    script = (
        "import time\nwhile time.process_time() < 0.5: pass\nprint(flush=True)\ntime.sleep(600)"
    )
    with running("/usr/bin/python3", "-c", script, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        pilotlight("record", "-p", process.pid, "-d", "200ms", "-o", tmp_path / "r.pilot")
    counted = by_label(tmp_path / "r.pilot", "event", "-t", "__counter")
    assert counted.get("task-clock", 0) < 0.02e9


def test_page_faults_are_estimated(tmp_path):
    script = "import mmap\nm = mmap.mmap(-1, 100_000 * 4096)\nm.madvise(mmap.MADV_NOHUGEPAGE)\n"
    script += "for at in range(0, len(m), mmap.PAGESIZE): m[at] = 1"
    recording = record(tmp_path, "/usr/bin/python3", "-c", script, flags=("-t", "faults"))
    counted = by_label(recording, "event", "-t", "__counter")["page-faults"]
    # Its 790 samples have an error of 3.5%.
    assert total(recording) == pytest.approx(counted, rel=0.15)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (("--", "no-such-program"), 1, "cannot run no-such-program"),
        (("--", "/etc/passwd"), 1, "executable"),
        (("-p", 4194303), 1, "there is no process 4194303"),
        (("-p", "nginx"), 2, "not a process id"),
        (("--cgroup", "/etc"), 1, "is not a cgroup"),
        ((), 2, "nothing to record"),
        (("-p", 1, "--", "true"), 2, "more than one target"),
        (("-F", 0, "--", "true"), 2, "from 1 to 10000"),
        (("-t", "cpus", "--", "true"), 2, "unknown type 'cpus'"),
        (("-d", "5", "--", "true"), 2, "not a duration"),
        (("--label", "x", "--", "true"), 2, "not a label"),
        (("--frequncy", 9, "--", "true"), 2, "did you mean '--frequency'"),
    ],
)
def test_bad_input_leaves_the_last_recording_alone(tmp_path, arguments, status, message):
    path = record(tmp_path, "true")
    before = path.read_bytes()
    assert message in refusal("record", "-o", path, *arguments, status=status)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_the_command_does_not_run_if_nothing_can_be_kept(tmp_path):
    marker = tmp_path / "ran"
    assert "missing" in refusal("record", "-o", tmp_path / "missing" / "r", "--", "touch", marker)
    assert not marker.exists()
