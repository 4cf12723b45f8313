"""speedscope, pprof, the Firefox Profiler and OpenTelemetry's classes read our exports."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.capture import record
from support.cli import pilotlight, pilotlight_json, wait_for
from support.conda import conda_prefix
from support.workloads import build_workload

READ_OTLP = Path(__file__).parent / "python/read_otlp.py"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("viewers"), build_workload("shares.c"), 0.5)


@pytest.fixture(scope="module")
def nanoseconds(recording):
    """Each function's self time, as we show it."""
    return self_values(recording, "cpu")


def export(source, path, *flags):
    pilotlight("export", source, "-o", path, *flags)
    return path


@pytest.fixture(scope="module")
def all_types(tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    program = "import time; kept = [bytes(range(256)) * 4096 for _ in range(99)]; time.sleep(1.5)"
    return record(folder, "/usr/bin/python3", "-c", program, flags=("-t", "cpu,offcpu,alloc,heap"))


def self_values(source, kind):
    rows = pilotlight_json("top", source, "-t", kind, "-n", 0)["rows"]
    return {row["name"]: row["self"] for row in rows if row["self"]}


def in_speedscope(viewers, path):
    command = ["node", viewers / "speedscope.mjs", shutil.which("chromium"), path]
    return json.loads(subprocess.check_output(command))


def test_speedscope(viewers, recording, nanoseconds, tmp_path):
    path = export(recording, tmp_path / "out.speedscope.json")
    assert in_speedscope(viewers, path) == {"unit": "nanoseconds", "self": nanoseconds}


def test_speedscope_opens_folded_text(viewers, recording, nanoseconds, tmp_path):
    shown = Counter()
    path = export(recording, tmp_path / "out.folded")
    for name, value in in_speedscope(viewers, path)["self"].items():
        shown[re.sub(r"_\[[ik]\]$", "", name)] += value
    assert shown == nanoseconds


def test_speedscope_opens_pprof(viewers, recording, nanoseconds, tmp_path):
    shown = in_speedscope(viewers, export(recording, tmp_path / "out.pb.gz"))
    assert (shown["unit"], sum(shown["self"].values())) == (
        "nanoseconds",
        sum(nanoseconds.values()),
    )
    # It charges inlined code, such as `spin`, to the function that holds it.
    assert max(shown["self"], key=shown["self"].get) == "sixty"


TYPES = [("offcpu", "nanoseconds"), ("wall", "nanoseconds"), ("alloc", "bytes"), ("heap", "bytes")]


@pytest.mark.parametrize("kind, unit", TYPES)
def test_speedscope_opens_other_types(viewers, all_types, tmp_path, kind, unit):
    path = export(all_types, tmp_path / "out.speedscope.json", "-t", kind)
    assert in_speedscope(viewers, path) == {"unit": unit, "self": self_values(all_types, kind)}


@pytest.mark.parametrize("kind, unit", [("cpu", "nanoseconds"), *TYPES])
def test_go_tool_pprof(all_types, tmp_path, kind, unit):
    path = export(all_types, tmp_path / "out.pb.gz", "-t", kind)
    flags = ("-symbolize=none", "-top", f"-unit={unit}", "-nodefraction=0")
    table = subprocess.check_output(["go", "tool", "pprof", *flags, path], text=True)
    row = r"^ *(\d+)(?:ns|B) +(?:\S+ +){4}(.*?)(?: \((?:partial-)?inline\))?$"
    shown = {name: int(flat) for flat, name in re.findall(row, table, re.M)}
    assert f"Type: {kind}" in table
    assert shown == self_values(all_types, kind)


def test_the_firefox_profiler(viewers, recording, nanoseconds, tmp_path):
    node = conda_prefix("nodejs=24") / "bin/node"
    environment = os.environ | {"PROFILER_CLI_SESSION_DIR": str(tmp_path)}

    def run(*words):
        command = [node, viewers / "node_modules/.bin/profiler-cli", *words, "--session", "ours"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def ask(*words):
        ran = run(*words)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    # The client waits a fixed half second for its daemon, which goes on starting after that.
    loading = run("load", export(recording, tmp_path / "out.firefox.json"))
    assert loading.returncode == 0 or "did not become ready" in loading.stderr, loading.stderr
    try:
        wait_for(lambda: run("thread", "list").returncode == 0, what="the loaded profile")
        [thread] = json.loads(ask("thread", "list", "--json"))["threads"]
        functions = json.loads(ask("thread", "functions", "--json", "--limit", "9999"))["functions"]
    finally:
        ask("stop")
    assert thread["name"] == "shares"
    shown = {each["name"]: each["selfSamples"] * 1e6 for each in functions if each["selfSamples"]}
    assert shown == pytest.approx(nanoseconds)


def test_opentelemetry(python, recording, nanoseconds, tmp_path):
    # Labels that would get the same key as `thread` and `pid` do.
    labels = ("--label", "thread.name=other", "--label", "process.pid=1")
    pilotlight("import", recording, "--into", tmp_path / "store", *labels)
    path = export(tmp_path / "store", tmp_path / "out.otlp.pb")
    assert json.loads(subprocess.check_output([python, READ_OTLP, path])) == nanoseconds
