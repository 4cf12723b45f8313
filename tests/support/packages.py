"""Makes the packages as `./dev package` does."""

import subprocess
import sys
from collections import namedtuple

from support.cli import BUILD, ROOT

Packages = namedtuple("Packages", "deb tarball")


def make_packages(folder):
    subprocess.run([sys.executable, ROOT / "packaging/build.py", BUILD, folder], check=True)
    (deb,), (tarball,) = folder.glob("*.deb"), folder.glob("*.tar.gz")
    return Packages(deb, tarball)
