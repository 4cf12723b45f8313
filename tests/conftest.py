import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture
def open_folder():
    """A folder that an ordinary user can reach and write, with a copy of the binary."""
    from support.cli import PILOTLIGHT

    with tempfile.TemporaryDirectory(prefix="pilotlight-") as name:
        os.chmod(name, 0o777)
        shutil.copy(PILOTLIGHT, name)
        yield Path(name)
