import shutil

import pytest

from support.chroot import Chroot, bootstrap
from support.debian import output_of
from support.machine import require


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    require("root")
    folder = tmp_path_factory.mktemp("pristine") / "root"
    bootstrap(folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def debian(pristine, tmp_path):
    """A minimal Debian 12 of this test's own."""
    output_of("cp", "-a", pristine, tmp_path / "root")
    yield Chroot(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")
