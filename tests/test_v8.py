"""JavaScript's frames, with the machine's own Node."""

import shutil
import subprocess

import pytest

from support.node import Checks


@pytest.fixture(scope="module")
def node():
    path = shutil.which("node")
    version = path and subprocess.check_output([path, "--version"], text=True).strip()
    if not version or not version.startswith(("v20.", "v22.", "v24.")):
        pytest.skip(f"the machine's Node is {version}, not 20, 22 or 24")
    return path


class TestOwnNode(Checks):
    pass
