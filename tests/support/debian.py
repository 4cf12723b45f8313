"""Debian's packages for any architecture, unpacked into a folder. The system is left as it is."""

import os
import shutil
import subprocess

TRIPLES = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
# What it takes to mount a folder of the host, in the order of loading. A kernel may lack some.
MODULES = """virtio virtio_ring virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci
    netfs fscache 9pnet 9pnet_virtio 9p""".split()


def output_of(*command, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{' '.join(words)}:\n{done.stdout[-5000:]}{done.stderr}"
    return done.stdout


class Packages:
    """Keeps what it has fetched in `folder`. Delete that to get newer versions."""

    def __init__(self, architecture, folder, suite="bookworm"):
        self.architecture = architecture
        self.suite = suite
        self.folder = folder

    def kernel(self):
        """The path of Debian's default kernel. Beside it is modules/, with those of MODULES."""
        image = self.folder / "vmlinuz"
        if not image.exists():
            listing = self._apt("apt-cache", "depends", f"linux-image-{self.architecture}")
            package = listing.split("Depends:")[1].split()[0]
            self._apt("apt-get", "download", package)
            (archive,) = self.folder.glob(f"{package}_*.deb")
            unpacked = self.folder / "kernel"
            output_of("dpkg-deb", "--extract", archive, unpacked)
            (self.folder / "modules").mkdir(exist_ok=True)
            for number, name in enumerate(MODULES):
                for module in unpacked.rglob(f"{name}.ko"):
                    module.rename(self.folder / "modules" / f"{number:02}.ko")
            next(unpacked.glob("boot/vmlinuz-*")).rename(image)
            shutil.rmtree(unpacked)
            archive.unlink()
        return image

    def root(self, names):
        """A root directory that holds these packages and those they depend on."""
        root = self.folder / "root"
        marker = root / "packages"
        if not marker.exists() or marker.read_text().split() != sorted(names):
            self._apt("apt-get", "install", "-y", "-d", "--no-install-recommends", *names)
            for archive in (self.folder / "apt" / "archives").glob("*.deb"):
                output_of("dpkg-deb", "--extract", archive, root)
                archive.unlink()
            # An absolute link would lead to this machine's file.
            for link in root.glob("usr/lib/*/*.so"):
                if link.is_symlink() and (target := link.readlink()).is_absolute():
                    link.unlink()
                    link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
            marker.write_text("\n".join(sorted(names)))
        return root

    def _apt(self, program, *arguments):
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
