"""The unit tests, run from here so that a report from a process that they start is seen too."""

import json
import subprocess

import pytest

from support.cli import BUILD

CTEST = ("ctest", "--test-dir", BUILD)
LISTING = json.loads(subprocess.check_output([*CTEST, "--show-only=json-v1"]))


@pytest.mark.parametrize("folder", [test["name"] for test in LISTING["tests"]])
def test_units(folder):
    subprocess.run([*CTEST, "--output-on-failure", "--tests-regex", f"^{folder}$"], check=True)
