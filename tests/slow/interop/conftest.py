"""Installs the real clients from their registries into build/interop, and starts a server."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import BUILD, Server
from support.machine import skip_for_lack_of

HERE = Path(__file__).parent
CLIENTS = BUILD / "interop"
JAVA_AGENT = "2.9.2"


def run(*command, **options):
    CLIENTS.mkdir(exist_ok=True)
    subprocess.run([str(word) for word in command], check=True, **options)


def require_version(command, least):
    printed = subprocess.check_output(command, text=True, cwd=BUILD)
    if tuple(map(int, re.search(r"(\d+)\.(\d+)", printed).groups())) < least:
        skip_for_lack_of(f"{command[0]} {least[0]}.{least[1]} or later")


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.setenv("PILOTLIGHT_TOKEN", "interop-token")
    with Server("serve", "--data", tmp_path / "data") as server:
        yield server.url


@pytest.fixture(scope="session")
def modern_go():
    require_version(["go", "version"], (1, 26))


@pytest.fixture(scope="session")
def go_programs(modern_go):
    run("go", "build", "-o", f"{CLIENTS}/", "./...", cwd=HERE / "go")
    return CLIENTS


@pytest.fixture(scope="session")
def python():
    if not (CLIENTS / "venv").exists():
        run(sys.executable, "-m", "venv", CLIENTS / "venv")
    run(CLIENTS / "venv/bin/pip", "install", "-q", "-r", HERE / "python/requirements.txt")
    return CLIENTS / "venv/bin/python"


def install_npm_project(name):
    require_version(["node", "--version"], (20, 20))
    shutil.copytree(HERE / name, CLIENTS / name, dirs_exist_ok=True)
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=CLIENTS / name)
    return CLIENTS / name


@pytest.fixture(scope="session")
def node_app():
    return install_npm_project("node") / "app.js"


@pytest.fixture(scope="session")
def viewers():
    return install_npm_project("viewers")


@pytest.fixture(scope="session")
def java_app():
    agent = CLIENTS / f"agent-{JAVA_AGENT}.jar"
    if not agent.exists():
        artifact = f"-Dartifact=io.pyroscope:agent:{JAVA_AGENT}"
        run(
            "mvn",
            "-q",
            "-B",
            "dependency:copy",
            artifact,
            f"-DoutputDirectory={CLIENTS}",
            cwd=BUILD,
        )
    run("javac", "-d", CLIENTS, HERE / "java/App.java")
    return ("java", f"-javaagent:{agent}", "-cp", CLIENTS, "App")
