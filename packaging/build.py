"""Makes the .deb, the tarball, the image and the chart from a finished build: `./dev package`."""

import argparse
import gzip
import hashlib
import os
import shutil
import string
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cross import cross_build, cross_root
from debian_packages import TRIPLES, native_architecture, output_of, package_of
from image import write_image

HERE = Path(__file__).resolve().parent

# Loaded on first use, so neither ldd nor dpkg-shlibdeps sees it. debian/control names its package.
LOADED_LIBRARY = "libcurl.so.4"


@dataclass
class Build:
    folder: Path
    architecture: str
    root: Path  # Where its libraries are installed.

    @property
    def triple(self) -> str:
        return TRIPLES[self.architecture]

    def library(self, name: str) -> Path:
        places = (self.root / folder / self.triple / name for folder in ("lib", "usr/lib"))
        return next(path for path in places if path.exists())


def version_of(build: Path) -> str:
    """Such as 0.1.0+412.g807be0f1c2d3. The number of commits makes a later one an upgrade."""
    _, release, _, commit = output_of(build / "pilotlight", "--version").rstrip(")").split()
    if commit == "unknown":
        return release
    count = output_of("git", "rev-list", "--count", commit.removesuffix("-modified"), cwd=HERE)
    return f"{release}+{count}.g{commit.replace('-', '.')}"


def install(build: Build, prefix: Path) -> None:
    output_of("cmake", "--install", build.folder, "--prefix", prefix)
    # Function names stay, so that Pilotlight can profile itself.
    output_of(f"{build.triple}-strip", "--strip-debug", prefix / "bin/pilotlight")


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def follow_debian_layout(root: Path) -> None:
    share = root / "usr/share"
    move(share / "pilotlight/pilotlight.conf", root / "etc/pilotlight/pilotlight.conf")
    move(share / "zsh/site-functions", share / "zsh/vendor-completions")
    page = share / "man/man1/pilotlight.1"
    page.with_suffix(".1.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
    page.unlink()


def needed_packages(root: Path) -> str:
    programs = [root / "usr/bin/pilotlight", *root.glob("usr/lib/*.so")]
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "debian").mkdir()
        (Path(name) / "debian/control").touch()  # The tool wants a source package around it.
        line = output_of("dpkg-shlibdeps", "-O", "--warnings=0", *programs, cwd=Path(name))
    return line.removeprefix("shlibs:Depends=")


def make_deb(build: Build, version: str, stage: Path, dist: Path) -> Path:
    root = stage / "deb"
    install(build, root / "usr")
    follow_debian_layout(root)
    (root / "DEBIAN").mkdir()  # By this, dpkg-shlibdeps knows the top of the package.
    control = string.Template((HERE / "debian/control").read_text()).substitute(
        version=version,
        architecture=build.architecture,
        kibibytes=sum(path.stat().st_size // 1024 + 1 for path in files_in(root)),
        libraries=needed_packages(root),
    )
    checksums = "".join(
        f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.relative_to(root)}\n"
        for path in files_in(root / "usr")
    )
    settings = "".join(f"/{path.relative_to(root)}\n" for path in files_in(root / "etc"))
    for name, text in (("control", control), ("md5sums", checksums), ("conffiles", settings)):
        (root / "DEBIAN" / name).write_text(text)
    for script in ("postinst", "prerm", "postrm"):
        shutil.copyfile(HERE / "debian" / script, root / "DEBIAN" / script).chmod(0o755)
    package = dist / f"pilotlight_{version}_{build.architecture}.deb"
    output_of("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, package)
    return package


def needed_libraries(build: Build, program: Path) -> set[str]:
    """Its own and theirs. Unlike ldd, this runs nothing, so it suits any architecture."""
    found: set[str] = set()
    waiting = {LOADED_LIBRARY, *output_of("patchelf", "--print-needed", program).split()}
    while waiting:
        found.add(name := waiting.pop())
        waiting |= set(output_of("patchelf", "--print-needed", build.library(name)).split()) - found
    return found


def bundle_libraries(build: Build, prefix: Path) -> None:
    """Puts all the binary's libraries, glibc too, and their terms, where only it looks."""
    program = prefix / "bin/pilotlight"
    folder, terms = prefix / "lib/pilotlight", prefix / "share/doc/pilotlight/bundled"
    folder.mkdir()
    terms.mkdir()
    loader = Path(output_of("patchelf", "--print-interpreter", program)).name
    for name in needed_libraries(build, program) | {loader}:
        shutil.copyfile(build.library(name), folder / ("ld.so" if name == loader else name))
        package = package_of(build.library(name), build.root)
        shutil.copyfile(build.root / "usr/share/doc" / package / "copyright", terms / package)
    # Unlike RUNPATH, RPATH also serves the libraries' own needs.
    output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib/pilotlight", program)


def use_bundled_loader(program: Path) -> None:
    """Has the program start in src/cli/relative_loader_main.cc, which says why."""
    interpreter, ignored = 3, 5  # PT_INTERP and PT_SHLIB.
    symbols = (line.split() for line in output_of("nm", program).splitlines())
    start = next(int(words[0], 16) for words in symbols if words[-1] == "pilotlight_relative_start")
    elf = bytearray(program.read_bytes())
    struct.pack_into("Q", elf, 24, start)
    first, size, count = struct.unpack_from("Q14xHH", elf, 32)
    for header in range(first, first + size * count, size):
        if struct.unpack_from("I", elf, header) == (interpreter,):
            struct.pack_into("I", elf, header, ignored)
    program.write_bytes(elf)


def make_tarball(build: Build, version: str, stage: Path, dist: Path) -> Path:
    name = f"pilotlight-{version}-linux-{build.triple.split('-')[0]}"
    install(build, stage / name)
    bundle_libraries(build, stage / name)
    use_bundled_loader(stage / name / "bin/pilotlight")
    package = dist / f"{name}.tar.gz"
    output_of("tar", "--sort=name", "--owner=0", "--group=0", "-czf", package, "-C", stage, name)
    return package


def make_image(build: Build, version: str, stage: Path, dist: Path) -> Path:
    """From the tarball's tree."""
    (tree,) = stage.glob("pilotlight-*")
    architecture, tag = build.architecture, version.replace("+", "-")
    package = dist / f"pilotlight-image-{tag}-{architecture}.tar"
    write_image(tree, architecture, tag, stage, package)
    return package


def make_chart(build: Build, version: str, stage: Path, dist: Path) -> Path:
    tag = version.replace("+", "-")
    shutil.copytree(HERE / "helm", stage / "helm")
    chart = stage / "helm/pilotlight/Chart.yaml"
    chart.write_text(chart.read_text().replace(": 0.0.0", f": {tag}"))
    package = dist / f"pilotlight-chart-{tag}.tgz"
    output_of("tar", "--owner=0", "--group=0", "-czf", package, "-C", stage / "helm", "pilotlight")
    return package


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("dist", type=Path, help="where the packages go, in place of older ones")
    parser.add_argument(
        "also", nargs="?", choices=TRIPLES, help="cross-build this architecture's tarball and image"
    )
    arguments = parser.parse_args()
    native = Build(arguments.build.resolve(), native_architecture(), Path("/"))
    dist = arguments.dist.resolve()
    os.umask(0o022)
    dist.mkdir(parents=True, exist_ok=True)
    for older in dist.glob("pilotlight[_-]*"):
        if older.name.endswith((".deb", ".tar.gz", ".tar", ".tgz")):
            older.unlink()
    version = version_of(native.folder)
    with tempfile.TemporaryDirectory(prefix="pilotlight-") as stage:
        for make in (make_deb, make_tarball, make_image, make_chart):
            print(make(native, version, Path(stage), dist))
    if (other := arguments.also) not in (None, native.architecture):
        foreign = Build(cross_build(other, native.folder), other, cross_root(other))
        with tempfile.TemporaryDirectory(prefix="pilotlight-") as stage:
            for make in (make_tarball, make_image):
                print(make(foreign, version, Path(stage), dist))


if __name__ == "__main__":
    main()
