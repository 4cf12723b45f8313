"""Go's compiler and clang optimise by what we captured."""

import re
import subprocess

import pytest

from support.capture import record
from support.cli import ROOT, pilotlight
from support.workloads import SOURCES


def build(program, profile):
    """What the compiler says that it did."""
    command = ["go", "build", "-gcflags=-m", f"-pgo={profile}", "-buildvcs=false", "-o", program]
    done = subprocess.run(command, cwd=ROOT / "tests/workloads/pgo", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_go_resolves_the_hot_call(modern_go, tmp_path):
    assert "devirtualizing" not in build(tmp_path / "plain", "off")
    pilotlight("export", record(tmp_path, tmp_path / "plain"), "-o", tmp_path / "default.pgo")
    report = build(tmp_path / "tuned", tmp_path / "default.pgo")
    assert "PGO devirtualizing interface call m.mix to hot.mix" in report


@pytest.mark.parametrize("language, format", [("c", "llvm"), ("c++", "llvm-profgen")])
def test_clang_finds_the_samples_at_the_hot_line(tmp_path, language, format):
    def compile_with(*flags):
        command = ["clang-19", "-O2", "-g", "-x", language, SOURCES / "mixer.c", *flags]
        done = subprocess.run([*command, "-o", tmp_path / "mixer"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    remarks = "-Rpass-analysis=sample-profile"
    compile_with()
    profile = tmp_path / "profile"
    pilotlight("export", record(tmp_path, tmp_path / "mixer"), "--format", format, "-o", profile)
    if format == "llvm-profgen":
        flags = [f"--binary={tmp_path}/mixer", f"--unsymbolized-profile={profile}"]
        profile = tmp_path / "mixer.afdo"
        subprocess.run(["llvm-profgen-19", *flags, "--use-offset=0", "-o", profile], check=True)
    report = compile_with(f"-fprofile-sample-use={profile}", remarks)
    applied = re.findall(r"mixer.c:(\d+):.*Applied (\d+) samples", report)
    lines = (SOURCES / "mixer.c").read_text().splitlines()
    in_mix = [(int(count), lines[int(line) - 1]) for line, count in applied if int(line) < 7]
    assert max(in_mix)[0] > 20 and "// Hot." in max(in_mix)[1], report
