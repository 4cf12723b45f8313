"""Runs shell commands, with `pilotlight` on the path, on Debian's kernel under qemu."""

import functools
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.cli import PILOTLIGHT, ROOT
from support.debian import TRIPLES, Packages, output_of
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
# What the stand-in links to.
LIBRARIES = "bpf deflate dw elf fmt iberty lzma re2 seccomp simdjson xxhash zstd zydis".split()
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


class Guest:
    """`chroot /host` gives runtimes: this machine's, or for a foreign guest Debian 13's."""

    def __init__(self, architecture, suite="bookworm"):
        self.architecture = architecture
        self._triple = TRIPLES[architecture]
        self._native = architecture == output_of("dpkg", "--print-architecture").strip()
        self._packages = Packages(architecture, CACHE / architecture)
        self._kernel = Packages(architecture, CACHE / f"{architecture}-{suite}", suite)

    def workload(self, source, *flags, name=None):
        compiler = f"{self._triple}-{'g++' if source.endswith('.cc') else 'gcc'}"
        return build_workload(source, *flags, compiler=compiler, name=name)

    def run(self, commands, programs, files=()):
        """Boots once, with `programs` in /bin and `files` in /tmp. Each command has an Outcome.

        The guest's clock follows its instructions, so a busy host changes nothing.
        Its second CPU is offline.
        """
        with tempfile.TemporaryDirectory(dir=self._kernel.kernel().parent) as folder:
            initramfs = self._pack(Path(folder), commands, programs, files)
            shared = f"local,path={self._host()},mount_tag=host"
            console = output_of(
                *MACHINES[self.architecture],
                *("-accel", "tcg", "-icount", "shift=2,sleep=off", "-m", "1G", "-smp", "2"),
                *("-nic", "none", "-nographic", "-no-reboot"),
                *("-virtfs", f"{shared},security_model=none,readonly=on,multidevs=remap"),
                *("-kernel", self._kernel.kernel(), "-initrd", initramfs),
                *("-append", f"console={CONSOLES[self.architecture]} quiet panic=-1 maxcpus=1"),
                input="",
                errors="replace",
                timeout=1200,
            )
        (self._kernel.folder / "console.txt").write_text(console)
        found = re.findall(r"^<<<\n(.*?)===\n(.*?)>>> (\d+)$", console, re.MULTILINE | re.DOTALL)
        assert len(found) == len(commands), console[-5000:]
        return [Outcome(stdout, stderr, int(status)) for stdout, stderr, status in found]

    @functools.cached_property
    def _root(self):
        libraries = [] if self._native else [f"lib{name}-dev" for name in LIBRARIES]
        return self._packages.root(["busybox-static", *libraries])

    def _host(self):
        if self._native:
            return Path("/")
        root = Packages(self.architecture, CACHE / f"{self.architecture}-trixie", "trixie").root(
            RUNTIMES
        )
        for name in ("proc", "sys", "dev", "tmp"):
            (root / name).mkdir(exist_ok=True)
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        return root

    def _pilotlight(self):
        if self._native:
            return PILOTLIGHT
        build = self._packages.folder / "build"
        settings = {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": self._triple.split("-")[0],
            "CMAKE_SYSROOT": self._root,
            "CMAKE_C_COMPILER": f"{self._triple}-gcc",
            "CMAKE_CXX_COMPILER": f"{self._triple}-g++",
        }
        search = {
            "PKG_CONFIG_LIBDIR": f"{self._root}/usr/lib/{self._triple}/pkgconfig",
            "PKG_CONFIG_SYSROOT_DIR": str(self._root),
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        configure = ("cmake", "-GNinja", "-S", ROOT / "tests/slow/kernels/stand_in", "-B", build)
        output_of(*configure, *definitions, env=os.environ | search)
        output_of("cmake", "--build", build, "--parallel", os.cpu_count(), env=os.environ | search)
        return build / "pilotlight"

    def _pack(self, folder, commands, programs, files):
        tree = folder / "tree"
        for name in ("bin", "lib", "commands", "tmp"):
            (tree / name).mkdir(parents=True)
        shutil.copytree(self._kernel.folder / "modules", tree / "modules")
        for file in files:
            shutil.copy(file, tree / "tmp")
        (tree / "lib64").symlink_to("lib")
        (tree / "init").write_text(INIT)
        (tree / "init").chmod(0o755)
        for number, command in enumerate(commands):
            (tree / "commands" / f"{number:03}").write_text(command)
        for program in (self._root / "bin" / "busybox", self._pilotlight(), *programs):
            self._copy_with_libraries(program, tree / "bin", tree / "lib")
        if self._native:
            self._copy_with_libraries(
                PILOTLIGHT.with_name("libpilotlight-heap.so"), tree / "lib", tree / "lib"
            )
        # glibc loads it to end a thread.
        self._copy_with_libraries(self._library("libgcc_s.so.1"), tree / "lib", tree / "lib")
        archive = folder / "initramfs"
        names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
        output_of("cpio", "--create", "--format=newc", "-O", archive, input=names, cwd=tree)
        return archive

    def _library(self, name):
        root = Path("/") if self._native else self._root
        candidates = (root / folder / self._triple / name for folder in ("lib", "usr/lib"))
        return next(path for path in candidates if path.exists())

    def _copy_with_libraries(self, binary, folder, libraries):
        shutil.copy(binary, folder)
        for name in re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "--dynamic", binary)):
            if not (libraries / name).exists():
                self._copy_with_libraries(self._library(name), libraries, libraries)
