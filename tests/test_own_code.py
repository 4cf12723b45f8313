"""Real runtimes' work and waits are charged to the functions that asked for them."""

import re
import subprocess

import pytest

from support.capture import folded, record
from support.cli import pilotlight_json, refusal
from support.java import own_jdk
from support.machine import require
from support.workloads import SOURCES, build_workload

PROGRAMS = SOURCES / "own"
ROUNDS = 80


def command_of(language, folder):
    if language == "java":
        subprocess.run([own_jdk() / "bin/javac", "-d", folder, PROGRAMS / "Shop.java"], check=True)
        return own_jdk() / "bin/java", "-cp", folder, "Shop"
    if language == "go":
        build = ["go", "build", "-ldflags=-s -w", "-o", folder / "shop", PROGRAMS / "shop.go"]
        subprocess.run(build, check=True)
        return (folder / "shop",)
    if language == "cc":
        return (build_workload("own/shop.cc"),)
    return {"py": "/usr/bin/python3", "js": "node"}[language], PROGRAMS / f"shop.{language}"


def rows(recording, *flags):
    return pilotlight_json("top", recording, *flags)["rows"]


def largest_function(found):
    """Without its class or package. A runtime's own threads have names in brackets."""
    return next(row["name"] for row in found if row["name"][0] != "[").split(".")[-1]


@pytest.mark.parametrize("language", ["py", "js", "java", "go", "cc"])
def test_libraries_are_charged_to_their_callers(tmp_path, language):
    require("waits")
    command = command_of(language, tmp_path)
    record(tmp_path, *command, 5)  # Reading a runtime for the first time can outlast the program.
    recording = record(tmp_path, *command, ROUNDS, flags=("-t", "cpu,offcpu", "-F", 499))

    working = ("--focus", "encodeOrder")
    (first, *_) = rows(recording, *working, "--by", "caller")
    assert first["name"].endswith("encodeOrder") and first["self_share"]["value"] > 0.9
    assert largest_function(rows(recording, "--only-own")) == "encodeOrder"

    waiting = ("-t", "offcpu", "--focus", "awaitReply")
    assert largest_function(rows(recording, *waiting, "--by", "caller")) == "awaitReply"
    assert re.search(
        rf"[sS]hop\.{language}:\d+$", rows(recording, *waiting, "--by", "line")[0]["name"]
    )
    assert rows(recording, *waiting, "--by", "file")[0]["name"].lower().endswith(f"shop.{language}")

    own = folded(recording, "--only-own")
    assert sum(own.values()) == sum(folded(recording).values())
    assert max(stack.count(";") for stack in own if "encodeOrder" in stack) <= 2


def test_own_overrides_the_rule(tmp_path):
    profile = tmp_path / "shop.folded"
    profile.write_text("order (shop.py:3);render (jinja2/environment.py:9);sub (re.py:2) 5\n")
    assert rows(profile, "--by", "caller")[0]["name"] == "order (shop.py:3)"
    assert "render" in rows(profile, "--by", "caller", "--own", "shop|jinja2")[0]["name"]
    assert "--own: bad regular expression" in refusal("top", profile, "--own", "(", status=2)
