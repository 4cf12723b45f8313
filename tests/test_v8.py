"""JavaScript's frames, with the machine's own Node."""

import shutil
import subprocess

import pytest

from support.capture import record
from support.machine import skip_for_lack_of
from support.node import CHAIN, Checks


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    path = shutil.which("node")
    version = path and subprocess.check_output([path, "--version"], text=True).strip()
    if not version or not version.startswith(("v20.", "v22.", "v24.")):
        skip_for_lack_of(f"Node 20, 22 or 24; it has {version}")
    # On a crowded machine, reading Node for the first time can outlast a short program.
    record(tmp_path_factory.mktemp("warm"), path, CHAIN, 0.1)
    return path


class TestOwnNode(Checks):
    pass
