"""Makes the packages as `./dev package` does."""

import subprocess
import sys
from collections import namedtuple

from support.cli import BUILD, ROOT

Packages = namedtuple("Packages", "deb tarball image chart")


def make_packages(folder):
    subprocess.run([sys.executable, ROOT / "packaging/build.py", BUILD, folder], check=True)
    return Packages(*(next(folder.glob(f"*.{end}")) for end in ("deb", "tar.gz", "tar", "tgz")))
