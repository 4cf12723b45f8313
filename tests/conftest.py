import os
import shutil
import socket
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


@pytest.fixture
def dead_url():
    """A port that is this test's own, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
