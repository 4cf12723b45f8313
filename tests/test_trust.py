"""check, annotate, diff and findings on real recordings."""

import os
import signal
import time

from support.capture import record, running, total
from support.cli import Server, pilotlight, pilotlight_json, wait_for
from support.machine import require
from support.workloads import SOURCES, build_workload

SLOWER = "-DCHECKSUM_ROUNDS=40"
# For a mostly idle service, whose few samples must outweigh swings in the machine's own speed.
FAR_SLOWER = "-DCHECKSUM_ROUNDS=100"


def warnings(source):
    return {each["kind"]: each for each in pilotlight_json("check", source)["warnings"]}


def test_a_good_profile_passes_and_is_annotated(tmp_path, approx_cpu):
    recording = record(tmp_path, build_workload("service.c"), "batch", 4000)
    # A busy machine really does keep the program waiting, and a hypervisor does add to its time.
    check = pilotlight_json("check", recording)
    found = set(warnings(recording))
    if check["sampled_share"] > 1.1:
        assert total(recording) == approx_cpu(total(recording, "-t", "__kernel_cpu"), rel=0.05)
        found.discard("cpu_mismatch")
    assert found == ({"off_cpu"} if check["running_share"] < 0.5 else set())

    annotation = pilotlight_json("annotate", recording, "checksum")
    hottest = max(annotation["lines"], key=lambda line: line["self"])
    assert "The hot line" in hottest["text"]
    instructions = annotation["code"][0]["instructions"]
    assert any("mul" in each["text"] for each in instructions)
    assert sum(each["self"] for each in instructions) == annotation["self"]
    assert "skid" in pilotlight("annotate", recording, "checksum").stderr

    calls = pilotlight_json("annotate", recording, "handle")["code"][0]["instructions"]
    assert max(calls, key=lambda each: each["total"])["text"].split()[0] in ("call", "bl")

    root = tmp_path / "root"
    root.mkdir()
    (root / "service.c").symlink_to(SOURCES / "service.c")
    outside = pilotlight_json("annotate", recording, "checksum", "--source-root", root)
    assert all(line["text"] is None for line in outside["lines"])


def test_check_on_a_sleeper_with_few_samples(tmp_path):
    recording = record(tmp_path, build_workload("service.c"), "sleep", 1)
    found = warnings(recording)
    assert {"off_cpu", "few_samples"} <= set(found)
    assert "-t wall" in found["off_cpu"]["remedy"]
    assert '"off_cpu"' in pilotlight("export", recording, "--format", "html", "-o", "-").stdout


def test_check_on_a_stripped_binary(tmp_path):
    program = build_workload("service.c", "-s", "-Wl,--build-id=0xfeedc0de")
    found = warnings(record(tmp_path, program, "batch", 1500))
    assert "feedc0de" in found["missing_symbols"]["message"]


def test_check_on_perf_stacks_without_frame_pointers(tmp_path):
    sample = (
        "app 71 100.{:06}: 1000 cpu-clock:\n"
        "\t    55d0c0de1234 parse+0x14 (/usr/bin/app)\n"
        "\t6f6c6c6568000a31 [unknown] ([unknown])\n\n"
    )
    path = tmp_path / "perf.txt"
    path.write_text("".join(sample.format(1000 * index) for index in range(900)))
    assert set(warnings(path)) == {"shallow_stacks"}


def test_the_gate_trips_on_a_slower_build(tmp_path):
    base = record(tmp_path, build_workload("service.c"), "batch", 3000)
    new = record(tmp_path, build_workload("service.c", SLOWER), "batch", 3000)
    assert "checksum" in pilotlight("diff", base, new, "--fail-above", "1%", status=3).stderr


def test_up_finds_a_slower_build_and_a_burst(tmp_path):
    require("bpf")
    # The restarts need a common parent to be profiled by; it starts each build when told to.
    builds = [build_workload("service.c"), build_workload("service.c", FAR_SLOWER)]
    script = 'for build; do read line; "$build" serve 10000 & echo $!; read line; kill $!; done'
    pipes = {"stdin": -1, "stdout": -1, "text": True, "bufsize": 1}
    with running("sh", "-c", script, "sh", *builds, **pipes) as parent:
        flags = ("-p", parent.pid, "-t", "cpu", "-F", 1999, "--overhead-budget", "50%")
        with Server("up", *flags, "--data", tmp_path / "data") as up:
            for build in builds:
                print(file=parent.stdin)
                pid = int(parent.stdout.readline())
                try:
                    time.sleep(4)
                    if build == builds[0]:
                        os.kill(pid, signal.SIGUSR1)
                    time.sleep(4)
                finally:
                    print(file=parent.stdin)

            def found():
                findings = pilotlight_json("findings", up.url)["findings"]
                kinds = {(each["kind"], each["function"]) for each in findings}
                return kinds >= {("regression", "checksum"), ("spike", "compact")}

            wait_for(found, seconds=30, what="both findings")
