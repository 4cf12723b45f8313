"""Other versions of runtimes and peers, from conda-forge."""

import re
import shutil
import subprocess
from pathlib import Path

from support.machine import skip_for_lack_of

ENVIRONMENTS = Path.home() / ".cache" / "pilotlight-runtimes"


def conda_prefix(*packages):
    """The folder in which these packages, such as "python=3.12", are installed."""
    prefix = ENVIRONMENTS / re.sub(r"[^\w.]+", "-", " ".join(packages))
    finished = prefix / "installed"
    if not finished.exists():
        if not shutil.which("micromamba"):
            skip_for_lack_of("micromamba, which fetches the other runtimes")
        shutil.rmtree(prefix, ignore_errors=True)
        command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages]
        subprocess.run(command, check=True)
        finished.touch()
    return prefix
