"""Builds Pilotlight for another architecture than this machine's, in build-cross/."""

import os
import re
import subprocess
from pathlib import Path

from debian_packages import TRIPLES, DebianPackages

ROOT = Path(__file__).resolve().parent.parent


def build_libraries() -> list[str]:
    """The -dev packages that `./dev build` installs."""
    lists = "\n".join(path.read_text() for path in (ROOT / "tools/packages").glob("*.txt"))
    sections = "".join(re.findall(r"^\[build\]$([^\[]*)", lists, re.MULTILINE))
    return re.findall(r"^\S+-dev$", sections, re.MULTILINE)


def cross_root(architecture: str) -> Path:
    """Holds the libraries that the build links to."""
    packages = DebianPackages(architecture, ROOT / "build-cross" / architecture)
    return packages.root(build_libraries())


def cross_build(architecture: str, native_build: Path) -> Path:
    """Returns the build directory. The native program writes the manual page and completions."""
    triple, root = TRIPLES[architecture], cross_root(architecture)
    build = root.with_name("build")
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": triple.split("-")[0],
        "CMAKE_SYSROOT": root,
        "CMAKE_C_COMPILER": f"{triple}-gcc",
        "CMAKE_CXX_COMPILER": f"{triple}-g++",
        "CMAKE_FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
        "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY": "ONLY",
        "CMAKE_SKIP_RPATH": "ON",
        "PILOTLIGHT_TESTS": "OFF",
        "PILOTLIGHT_GENERATOR": native_build / "pilotlight",
    }
    environment = {
        "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count()),
        **os.environ,
        "PKG_CONFIG_LIBDIR": f"{root}/usr/lib/{triple}/pkgconfig:{root}/usr/share/pkgconfig",
        "PKG_CONFIG_SYSROOT_DIR": str(root),
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    for arguments in (
        ["-GNinja", f"-S{ROOT}", f"-B{build}", *definitions],
        ["--build", f"{build}"],
    ):
        subprocess.run(["cmake", *arguments], env=environment, stdout=2, check=True)
    return build
