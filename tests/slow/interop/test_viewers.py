"""speedscope, the Firefox Profiler and OpenTelemetry's classes read our exports."""

import json
import os
import shutil
import subprocess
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
    rows = pilotlight_json("top", recording, "-n", 0)["rows"]
    return {row["name"]: row["self"] for row in rows if row["self"]}


def export(source, path):
    pilotlight("export", source, "-o", path)
    return path


def test_speedscope(viewers, recording, nanoseconds, tmp_path):
    path = export(recording, tmp_path / "out.speedscope.json")
    command = ["node", viewers / "speedscope.mjs", shutil.which("chromium"), path]
    shown = json.loads(subprocess.check_output(command))
    assert shown == {"unit": "nanoseconds", "self": nanoseconds}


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
