"""Runs shell commands, with `pilotlight` on the path, on Debian's kernel under qemu."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cross import cross_build, cross_root
from debian_packages import TRIPLES, DebianPackages, native_architecture
from support.cli import BUILD, ROOT
from support.debian import output_of
from support.workloads import build_workload

CACHE = ROOT / "build-kernels"
MACHINES = {
    "amd64": ("qemu-system-x86_64", "-cpu", "max"),
    # With pointer authentication, in the form that is quick to emulate.
    "arm64": ("qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off"),
}
# Debian 11 has Linux 5.10, and Debian 12 has 6.1.
GUESTS = [("amd64", "bullseye"), ("amd64", "bookworm"), ("arm64", "bookworm")]
CONSOLES = {"amd64": "ttyS0", "arm64": "ttyAMA0"}
# What it takes to mount a folder of the host, in the order of loading. A kernel may lack some.
MODULES = """virtio virtio_ring virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci
    netfs fscache 9pnet 9pnet_virtio 9p""".split()
RUNTIMES = ["python3", "ruby", "php-cli", "nodejs", "openjdk-21-jre-headless"]

# Each command's output and status are printed between marks.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /etc; chmod 1777 /tmp; chmod 755 /
echo nobody:x:65534:65534::/tmp:/bin/sh >/etc/passwd
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
for module in /modules/*; do insmod $module; done; ifconfig lo up
mkdir /host; mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=65536,cache=loose host /host
for folder in proc sys dev tmp; do mount -o rbind /$folder /host/$folder; done
export PATH=/bin PILOTLIGHT_CACHE_DIR=/tmp/cache
cd /tmp
for command in /commands/*; do
  sh -e "$command" >/out 2>/errors
  status=$?
  echo; echo "<<<"; cat /out; echo "==="; cat /errors; echo ">>> $status"
done
poweroff -f
"""


@dataclass
class Outcome:
    stdout: str
    stderr: str
    status: int


def fetch_kernel(packages):
    """The path of Debian's default kernel. Beside it is modules/, with those of MODULES."""
    folder = packages.folder
    image = folder / "vmlinuz"
    if not image.exists():
        listing = packages.apt("apt-cache", "depends", f"linux-image-{packages.architecture}")
        package = listing.split("Depends:")[1].split()[0]
        packages.apt("apt-get", "download", package)
        (archive,) = folder.glob(f"{package}_*.deb")
        unpacked = folder / "kernel"
        output_of("dpkg-deb", "--extract", archive, unpacked)
        (folder / "modules").mkdir(exist_ok=True)
        for number, name in enumerate(MODULES):
            for module in unpacked.rglob(f"{name}.ko"):
                module.rename(folder / "modules" / f"{number:02}.ko")
        next(unpacked.glob("boot/vmlinuz-*")).rename(image)
        shutil.rmtree(unpacked)
        archive.unlink()
    return image


class Guest:
    """`chroot /host` gives runtimes: this machine's, or for a foreign guest Debian 13's."""

    def __init__(self, architecture, suite="bookworm"):
        self.architecture = architecture
        self._triple = TRIPLES[architecture]
        self._native = architecture == native_architecture()
        packages = DebianPackages(architecture, CACHE / f"{architecture}-{suite}", suite)
        self._kernel = fetch_kernel(packages)

    def workload(self, source, *flags, name=None):
        compiler = f"{self._triple}-{'g++' if source.endswith('.cc') else 'gcc'}"
        return build_workload(source, *flags, compiler=compiler, name=name)

    def run(self, commands, programs, files=(), host=None):
        """Boots once, with `programs` in /bin and `files` in /tmp. Each command has an Outcome.

        The guest's clock follows its instructions, so a busy host changes nothing.
        Its second CPU is offline. `host` is another folder to show as /host.
        """
        with tempfile.TemporaryDirectory(dir=self._kernel.parent) as folder:
            initramfs = self._pack(Path(folder), commands, programs, files)
            shared = f"local,path={host or self._host()},mount_tag=host"
            console = output_of(
                *MACHINES[self.architecture],
                *("-accel", "tcg", "-icount", "shift=2,sleep=off", "-m", "1G", "-smp", "2"),
                *("-nic", "none", "-nographic", "-no-reboot"),
                *("-virtfs", f"{shared},security_model=none,readonly=on,multidevs=remap"),
                *("-kernel", self._kernel, "-initrd", initramfs),
                *("-append", f"console={CONSOLES[self.architecture]} quiet panic=-1 maxcpus=1"),
                input="",
                errors="replace",
                timeout=1200,
            )
        self._kernel.with_name("console.txt").write_text(console)
        found = re.findall(r"^<<<\n(.*?)===\n(.*?)>>> (\d+)$", console, re.MULTILINE | re.DOTALL)
        assert len(found) == len(commands), console[-5000:]
        return [Outcome(stdout, stderr, int(status)) for stdout, stderr, status in found]

    def _host(self):
        if self._native:
            return Path("/")
        folder = CACHE / f"{self.architecture}-trixie"
        root = DebianPackages(self.architecture, folder, "trixie").root(RUNTIMES)
        for name in ("proc", "sys", "dev", "tmp"):
            (root / name).mkdir(exist_ok=True)
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        return root

    def _pack(self, folder, commands, programs, files):
        tree = folder / "tree"
        for name in ("bin", "lib", "commands", "tmp"):
            (tree / name).mkdir(parents=True)
        shutil.copytree(self._kernel.with_name("modules"), tree / "modules")
        for file in files:
            shutil.copy(file, tree / "tmp")
        (tree / "lib64").symlink_to("lib")
        (tree / "init").write_text(INIT)
        (tree / "init").chmod(0o755)
        for number, command in enumerate(commands):
            (tree / "commands" / f"{number:03}").write_text(command)
        build = BUILD if self._native else cross_build(self.architecture, BUILD)
        shell = DebianPackages(self.architecture, CACHE / self.architecture).root(
            ["busybox-static"]
        )
        for program in (shell / "bin/busybox", build / "pilotlight", *programs):
            self._copy_with_libraries(program, tree / "bin", tree / "lib")
        self._copy_with_libraries(build / "libpilotlight-heap.so", tree / "lib", tree / "lib")
        # glibc loads it to end a thread.
        self._copy_with_libraries(self._library("libgcc_s.so.1"), tree / "lib", tree / "lib")
        archive = folder / "initramfs"
        names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
        output_of("cpio", "--create", "--format=newc", "-O", archive, input=names, cwd=tree)
        return archive

    def _library(self, name):
        root = Path("/") if self._native else cross_root(self.architecture)
        candidates = (root / folder / self._triple / name for folder in ("lib", "usr/lib"))
        return next(path for path in candidates if path.exists())

    def _copy_with_libraries(self, binary, folder, libraries):
        shutil.copy(binary, folder)
        for name in re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "--dynamic", binary)):
            if not (libraries / name).exists():
                self._copy_with_libraries(self._library(name), libraries, libraries)
