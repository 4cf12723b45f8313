"""Go's compiler optimises by what we captured."""

import subprocess

from support.capture import record
from support.cli import ROOT, pilotlight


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
