"""Pyroscope's own SDKs push to us, unchanged."""

import json
import os
from pathlib import Path

from support.capture import assert_share, folded, running
from support.cli import pilotlight, pilotlight_json, wait_for
from support.wire import request

OURS = ("--where", '{service_name="my.service", env="test", source="push"}')


def await_function(url, kind, function):
    def arrived():
        done = pilotlight("top", url, "-t", kind, "--focus", function, "--json", *OURS, status=None)
        return done.returncode == 0 and json.loads(done.stdout)["total"] > 0

    wait_for(arrived, 120, f"{function} in {kind}")


def test_go(url, go_programs):
    with running(go_programs / "sdk", url):
        await_function(url, "cpu", "main.hotFunction")
        for kind in ("alloc_space", "inuse_space"):
            await_function(url, kind, "main.allocate")
        for kind in ("delay", "block_delay"):
            await_function(url, kind, "main.contend")
        await_function(url, "goroutine", "main.main")
    assert_share(folded(url, "--where", '{span_id="00000000000000aa"}'), "hotFunction", 0.9)
    assert pilotlight_json("top", url)["samples"] > 0


def test_python(url, python):
    with running(python, Path(__file__).parent / "python/app.py", url):
        await_function(url, "cpu", "hot_function")
    assert "hot_function" in pilotlight_json("top", url)["rows"][0]["name"]


def test_node(url, node_app):
    with running("node", node_app, url):
        for kind in ("wall", "cpu", "inuse_space"):
            await_function(url, kind, "hotFunction")


def test_java(url, java_app):
    settings = {
        "APPLICATION_NAME": "my.service",
        "SERVER_ADDRESS": url,
        "BASIC_AUTH_USER": "anyone",
        "BASIC_AUTH_PASSWORD": os.environ["PILOTLIGHT_TOKEN"],
        "LABELS": "env=test",
        "UPLOAD_INTERVAL": "2s",
        "PROFILER_ALLOC": "512k",
    }
    env = {**os.environ, **{f"PYROSCOPE_{name}": value for name, value in settings.items()}}
    with running(*java_app, env=env):
        await_function(url, "cpu", "App.hotFunction")
        await_function(url, "alloc", "App.hotFunction")
    allocations = "memory:alloc_in_new_tlab_bytes:bytes:space:bytes"
    authorised = {"Authorization": f"Bearer {os.environ['PILOTLIGHT_TOKEN']}"}
    graph = request(f"{url}/pyroscope/render", headers=authorised, query=allocations).json()
    assert any("hotFunction" in name for name in graph["flamebearer"]["names"])
