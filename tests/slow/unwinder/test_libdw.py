"""The comparison with libdw's unwinder, for many more instructions than the unit tests take."""

import os
import subprocess

from support.cli import BUILD, ROOT


def test_stacks_agree_with_libdw_over_long_runs():
    subprocess.run([ROOT / "dev", "build", "capture_test"], check=True)
    command = [BUILD / "tests" / "capture_test", "--gtest_filter=LibdwAgreement*"]
    subprocess.run(command, env=os.environ | {"PILOTLIGHT_UNWIND_STEPS": "300000"}, check=True)
