"""A service is named after its script, module or class, and never after an argument."""

import subprocess

import pytest

from support.capture import by_label, record
from support.cli import pilotlight
from support.java import own_jdk

PYTHON = "/usr/bin/python3"
URL = "https://example.test/s3cret"
SHELL_LOOP = "i=0; while [ $i -lt 40000 ]; do i=$((i+1)); done"
PYTHON_LOOP = "sum(range(10**7))"
JAVA_CLASS = """public class Main { public static void main(String[] arguments) {
  for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end;) {} } }"""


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
