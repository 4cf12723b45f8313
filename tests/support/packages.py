"""Makes the packages as `./dev package` does."""

import subprocess
import sys
from collections import namedtuple

from support.cli import BUILD, ROOT

Packages = namedtuple("Packages", "deb tarball image chart")


def run_packaging(*arguments):
    subprocess.run([sys.executable, ROOT / "packaging/build.py", BUILD, *arguments], check=True)


def make_packages(folder):
    run_packaging(folder)
    return Packages(*(next(folder.glob(f"*.{end}")) for end in ("deb", "tar.gz", "tar", "tgz")))
