"""The page's browser tests, which `./dev test` runs in Chromium, pass in Firefox too."""

import os
import subprocess
from pathlib import Path

WEB = Path(__file__).parents[3] / "web"


def test_the_page():
    environment = os.environ | {"PILOTLIGHT_BROWSER": "firefox"}
    subprocess.run(["node", "tests/run.js", "browser"], cwd=WEB, env=environment, check=True)
