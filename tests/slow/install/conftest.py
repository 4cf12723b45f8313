import shutil

import pytest

from support.chroot import Chroot, bootstrap, copy_root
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
    yield Chroot(copy_root(pristine, tmp_path))
    shutil.rmtree(tmp_path / "root")
