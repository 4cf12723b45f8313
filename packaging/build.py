"""Makes the .deb, the tarball, the image and the chart from a finished build: `./dev package`."""

import argparse
import gzip
import hashlib
import os
import re
import shutil
import string
import struct
import subprocess
import tempfile
from pathlib import Path

from image import write_image

HERE = Path(__file__).resolve().parent

# Loaded on first use, so neither ldd nor dpkg-shlibdeps sees it. debian/control names its package.
LOADED_LIBRARY = "libcurl.so.4"


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output(command, text=True, cwd=cwd).strip()


def version_of(build: Path) -> str:
    """Such as 0.1.0+412.g807be0f1c2d3. The number of commits makes a later one an upgrade."""
    _, release, _, commit = output_of(build / "pilotlight", "--version").rstrip(")").split()
    if commit == "unknown":
        return release
    count = output_of("git", "rev-list", "--count", commit.removesuffix("-modified"), cwd=HERE)
    return f"{release}+{count}.g{commit.replace('-', '.')}"


def install(build: Path, prefix: Path) -> None:
    output_of("cmake", "--install", build, "--prefix", prefix)
    # Function names stay, so that Pilotlight can profile itself.
    output_of("strip", "--strip-debug", prefix / "bin/pilotlight")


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


def make_deb(build: Path, version: str, stage: Path, dist: Path) -> Path:
    root = stage / "deb"
    install(build, root / "usr")
    follow_debian_layout(root)
    (root / "DEBIAN").mkdir()  # By this, dpkg-shlibdeps knows the top of the package.
    architecture = output_of("dpkg", "--print-architecture")
    control = string.Template((HERE / "debian/control").read_text()).substitute(
        version=version,
        architecture=architecture,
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
    package = dist / f"pilotlight_{version}_{architecture}.deb"
    output_of("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, package)
    return package


def package_of(library: Path) -> str:
    """dpkg knows a file by one of /lib and /usr/lib, which are the same place."""
    real = library.resolve()
    found = output_of("dpkg-query", "--search", f"*/{real.parent.name}/{real.name}")
    return found.split(":")[0]


def bundle_libraries(prefix: Path) -> None:
    """Puts all the binary's libraries, glibc too, and their terms, where only it looks."""
    program = prefix / "bin/pilotlight"
    folder, terms = prefix / "lib/pilotlight", prefix / "share/doc/pilotlight/bundled"
    folder.mkdir()
    terms.mkdir()
    loaded = output_of("cc", f"-print-file-name={LOADED_LIBRARY}")
    needed = dict(re.findall(r"(\S+) => (/\S+)", output_of("ldd", program, loaded)))
    loader = output_of("patchelf", "--print-interpreter", program)
    for name, path in {**needed, LOADED_LIBRARY: loaded, "ld.so": loader}.items():
        shutil.copyfile(path, folder / name)
        package = package_of(Path(path))
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", terms / package)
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


def make_tarball(build: Path, version: str, stage: Path, dist: Path) -> Path:
    name = f"pilotlight-{version}-linux-{os.uname().machine}"
    install(build, stage / name)
    bundle_libraries(stage / name)
    use_bundled_loader(stage / name / "bin/pilotlight")
    package = dist / f"{name}.tar.gz"
    output_of("tar", "--sort=name", "--owner=0", "--group=0", "-czf", package, "-C", stage, name)
    return package


def make_image(build: Path, version: str, stage: Path, dist: Path) -> Path:
    """From the tarball's tree."""
    (tree,) = stage.glob("pilotlight-*")
    architecture, tag = output_of("dpkg", "--print-architecture"), version.replace("+", "-")
    package = dist / f"pilotlight-image-{tag}-{architecture}.tar"
    write_image(tree, architecture, tag, stage, package)
    return package


def make_chart(build: Path, version: str, stage: Path, dist: Path) -> Path:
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
    arguments = parser.parse_args()
    build, dist = arguments.build.resolve(), arguments.dist.resolve()
    os.umask(0o022)
    dist.mkdir(parents=True, exist_ok=True)
    for older in dist.glob("pilotlight[_-]*"):
        if older.name.endswith((".deb", ".tar.gz", ".tar", ".tgz")):
            older.unlink()
    version = version_of(build)
    with tempfile.TemporaryDirectory(prefix="pilotlight-") as stage:
        for make in (make_deb, make_tarball, make_image, make_chart):
            print(make(build, version, Path(stage), dist))


if __name__ == "__main__":
    main()
