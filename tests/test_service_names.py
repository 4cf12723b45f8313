"""A service is named after its application, script, module or class, never after an argument."""

import os
import subprocess

import pytest

from support.capture import by_label, record, running
from support.cli import pilotlight, wait_for
from support.java import own_jdk
from support.machine import require
from support.workloads import build_workload

PYTHON = "/usr/bin/python3"
URL = "https://example.test/s3cret"
SHELL_LOOP = "i=0; while [ $i -lt 40000 ]; do i=$((i+1)); done"
PYTHON_LOOP = "sum(range(10**7))"
JAVA_CLASS = """public class Main { public static void main(String[] arguments) {
  for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end;) {} } }"""

DECLARED = {"OTEL_SERVICE_NAME": "shop", "OTEL_RESOURCE_ATTRIBUTES": "service.version=1.4"}
BUSY_APPLICATION = """
import pathlib, time
pathlib.Path("loaded").touch()
while True:
    sum(range(10**5))
    time.sleep(0.01)
"""


def services(folder, *command):
    recording = record(folder, *command, cwd=folder, input=SHELL_LOOP)
    pilotlight("export", recording, "--format", "pprof", "-o", folder / "p.gz")
    assert b"s3cret" not in subprocess.check_output(["zcat", folder / "p.gz"])
    return set(by_label(recording, "service_name")) - {"pilotlight"}


@pytest.mark.parametrize(
    "command",
    [
        ("sh", "-ce", f"{SHELL_LOOP}; : {URL}"),
        ("bash", "-cu", f"{SHELL_LOOP}; : {URL}"),
        ("bash", "-su", "s3cret"),
        (PYTHON, f"-c{PYTHON_LOOP}", "s3cret"),
        ("perl", "-le1 for 1..1e7", "s3cret"),
    ],
    ids=lambda command: f"{command[0]} {command[1][:3]}",
)
def test_no_spelling_of_options_leaks_an_argument(tmp_path, command):
    (tmp_path / "s3cret").write_text("a file of that name is no script\n")
    assert services(tmp_path, *command)


def test_scripts_and_modules_keep_their_names(tmp_path):
    (tmp_path / "billing.py").write_text(PYTHON_LOOP)
    (tmp_path / "backup").write_text(f"cd /; {SHELL_LOOP}")
    assert "billing" in services(tmp_path, PYTHON, "-Bum", "billing", "s3cret")
    assert "billing.py" in services(tmp_path, PYTHON, "-W", "ignore", "billing.py", "s3cret")
    for shell in ("sh", "bash"):
        assert "backup" in services(tmp_path, shell, "-eu", "backup", "s3cret")


def test_java_names_its_class_but_not_what_follows_an_argument_file(tmp_path):
    javac = own_jdk() / "bin/javac"
    (tmp_path / "Main.java").write_text(JAVA_CLASS)
    subprocess.run([javac, "Main.java"], cwd=tmp_path, check=True)
    (tmp_path / "options").write_text("-Xmx64m -cp .\n")
    (tmp_path / "everything").write_text("-cp . Main\n")
    assert "Main" in services(tmp_path, "java", "@options", "Main", "s3cret")
    assert "java" in services(tmp_path, "java", "@everything", "s3cret")
    (tmp_path / "path_and_class").write_text(". Main\n")
    assert "java" in services(tmp_path, "java", "-cp", "@path_and_class", "s3cret")


def attach(folder, process):
    """A recording of a process that is already running, and of its children."""
    require("bpf")
    pilotlight("record", "-F", 999, "-d", "2s", "-p", process.pid, "-o", folder / "a.pilot")
    return folder / "a.pilot"


def test_an_index_js_is_named_after_its_package(tmp_path):
    (tmp_path / "package.json").write_text('{"name": "@acme/shop"}')
    (tmp_path / "index.js").write_text("for (const end = Date.now() + 1000; Date.now() < end; );")
    recording = record(tmp_path, "node", "index.js", "s3cret", cwd=tmp_path)
    shop = ("--where", '{service_name="shop"}')
    assert set(by_label(recording, "script", *shop)) == {"index.js"}


@pytest.mark.parametrize("sets_title", [True, False])
def test_gunicorn_is_named_after_its_application(tmp_path, sets_title):
    (tmp_path / "shop.py").write_text(BUSY_APPLICATION)
    if not sets_title:
        (tmp_path / "setproctitle.py").write_text("raise ImportError")
    command = (PYTHON, "-m", "gunicorn", "--bind", "unix:socket", "shop:app")
    environment = {"OTEL_RESOURCE_ATTRIBUTES": "service.version=1.4", "LANG": "C"}
    alone = ("unshare", "--pid", "--fork", "--kill-child")
    require("namespaces")
    with running(*alone, *command, cwd=tmp_path, env=environment) as server:
        wait_for((tmp_path / "loaded").exists)
        recording = attach(tmp_path, server)
    workers = ("--where", '{role="worker"}')
    assert set(by_label(recording, "service_name", *workers)) == {"shop"}
    assert set(by_label(recording, "version", *workers)) == {"1.4"}


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_a_title_does_not_change_what_is_known_of_a_process(tmp_path, flags):
    program = build_workload("titled.c", *flags)
    recording = record(tmp_path, program, env=os.environ | DECLARED, input="")
    shares = by_label(recording, "service_name", "--where", '{exe="titled"}')
    assert shares.get("shop", 0) > 0.9 * sum(shares.values()), shares


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_an_environment_is_found_after_a_title_has_replaced_it(tmp_path, compiler):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(build_workload("titled.c", compiler=compiler), env=DECLARED, **pipes) as server:
        server.stdout.readline()
        recording = attach(tmp_path, server)
    shares = by_label(recording, "version", "--where", '{exe="titled"}')
    assert shares.get("1.4", 0) > 0.9 * sum(shares.values()), shares
