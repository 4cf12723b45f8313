"""The benchmarks and the tests themselves can fail."""

import os
import shutil
import subprocess
import sys

import pytest

from support import capture
from support.cli import ROOT
from support.machine import require

BENCHMARK = """
def run(report, scratch):
    report.figure("pause", {}, at_least=1, at_most=3)
    report.figure("size", 1, at_most=1)
"""
SKIPS = """
import pytest
from support.machine import skip_for_lack_of
def test_machine(): skip_for_lack_of("a tape drive")
def test_product(): pytest.skip("the product says that it cannot")
"""


def python(folder, *arguments, **settings):
    options = {"cwd": folder, "env": os.environ | settings, "capture_output": True, "text": True}
    return subprocess.run([sys.executable, "-B", *arguments], **options)


@pytest.mark.parametrize("figure, status", [("2", 0), ("4", 1), ("0", 1), ("float('nan')", 1)])
def test_a_missed_target_fails_the_benchmarks(tmp_path, figure, status):
    (tmp_path / "bench").mkdir()
    for name in ("__init__.py", "__main__.py", "harness.py"):
        shutil.copy(ROOT / "bench" / name, tmp_path / "bench")
    (tmp_path / "bench" / "example.py").write_text(f'"""An example."""{BENCHMARK.format(figure)}')
    done = python(tmp_path, "-m", "bench")
    assert (done.returncode, done.stderr) == (status, "")
    assert ("Missed targets: pause\n" in done.stdout) == bool(status)


def test_ci_accepts_a_skip_only_for_what_the_machine_lacks(tmp_path):
    require("root")
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_skips.py").write_text(SKIPS)
    done = python(tmp_path, "-m", "pytest", "-q", CI="true", PYTHONPATH=str(ROOT / "tests"))
    assert "FAILED test_skips.py::test_product" in done.stdout
    assert done.returncode == 1 and "1 failed, 1 skipped" in done.stdout


def test_the_allowance_for_stolen_time_has_a_ceiling(monkeypatch, approx_cpu):
    monkeypatch.setattr(capture, "stolen_seconds", lambda: 1e9)
    expected = approx_cpu(1e9, rel=0.05)
    assert [total == expected for total in (0.9e9, 1e9, 1.2e9, 1.6e9)] == [False, True, True, False]
