"""Debian's packages for any architecture, unpacked into a folder. The system is left as it is."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

TRIPLES = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output(command, text=True, cwd=cwd).strip()


def native_architecture() -> str:
    return output_of("dpkg", "--print-architecture")


def package_of(library: Path, root: Path) -> str:
    """`root` is this machine's, or one that DebianPackages made."""
    real = library.resolve()
    ending = f"/{real.parent.name}/{real.name}"  # A package may list it in /lib or in /usr/lib.
    if root == Path("/"):
        return output_of("dpkg-query", "--search", f"*{ending}").split(":")[0]
    listings = (root / "contents").iterdir()
    return next(path.name for path in listings if f"{ending}\n" in f"{path.read_text()}\n")


class DebianPackages:
    """Keeps what it has fetched in `folder`. Delete that to get newer versions."""

    def __init__(self, architecture: str, folder: Path, suite: str = "bookworm") -> None:
        self.architecture = architecture
        self.suite = suite
        self.folder = folder

    def root(self, names: Iterable[str]) -> Path:
        """A root directory that holds these packages and those they depend on."""
        root, names = self.folder / "root", sorted(names)
        marker = root / "packages"
        if not marker.exists() or marker.read_text().split() != names:
            self.apt("apt-get", "install", "-y", "-d", "--no-install-recommends", *names)
            (root / "contents").mkdir(parents=True, exist_ok=True)
            for archive in (self.folder / "apt" / "archives").glob("*.deb"):
                listing = output_of("dpkg-deb", "--vextract", archive, root)
                (root / "contents" / archive.name.split("_")[0]).write_text(listing)
                archive.unlink()
            # An absolute link would lead to this machine's file.
            for link in root.glob("usr/lib/*/*.so"):
                if link.is_symlink() and (target := link.readlink()).is_absolute():
                    link.unlink()
                    link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
            marker.write_text("\n".join(names))
        return root

    def apt(self, program: str, *arguments: str) -> str:
        """Runs apt-get or apt-cache in `folder`, on this architecture's and suite's lists."""
        state = self.folder / "apt"
        settings = {
            "APT::Architecture": self.architecture,
            "APT::Architectures": self.architecture,
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": os.devnull,
            "Dir::Cache": state,
            "Debug::NoLocking": "true",
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": os.devnull,
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        if not (state / "pkgcache.bin").exists():
            for partial in ("lists/partial", "archives/partial"):
                (state / partial).mkdir(parents=True, exist_ok=True)
            query = ("--format", "$(REPO_URI)", "Label: Debian")
            mirror = output_of("apt-get", "indextargets", *query).split()[0]
            (state / "sources.list").write_text(f"deb {mirror} {self.suite} main\n")
            output_of("apt-get", *options, "update")
        return output_of(program, *options, *arguments, cwd=self.folder)
