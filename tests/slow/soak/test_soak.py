"""`up` with all types, for an hour or for `./dev test-soak --minutes=N`."""

import subprocess
import sys

from support.capture import OWN_PID_NAMESPACE
from support.cli import ROOT
from support.machine import require


def test_up_stays_flat_and_survives(request, tmp_path, capfd):
    require("bpf")
    seconds = 60 * request.config.getoption("minutes")
    soak = (sys.executable, "-u", "-m", "support.soak", str(seconds), tmp_path)
    with capfd.disabled():
        done = subprocess.run(
            [*OWN_PID_NAMESPACE, *soak], cwd=ROOT / "tests", timeout=seconds + 1800
        )
    assert done.returncode == 0, "the soak failed; its output above says how"
