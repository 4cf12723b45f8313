"""A minimal Debian 12 in a folder, with nothing of this machine but its kernel and network."""

import os
import shutil
import subprocess

from support.capture import OWN_PID_NAMESPACE
from support.debian import output_of

# The mounts are in the command's own namespace, and go with it. The root is made a mount, as a
# real one is, since nothing in it could otherwise unshare its mounts.
ENTER = """
    root=$1; shift
    mount --bind "$root" "$root"
    mount -t proc proc "$root/proc"
    mount --rbind /sys "$root/sys"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
    mount --bind "$root/dev/pts/ptmx" "$root/dev/ptmx"
    mount -t tmpfs shm "$root/dev/shm"
    exec chroot "$root" env -i "$@"
"""
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "DEBIAN_FRONTEND": "noninteractive",
}


def bootstrap(folder, suite="bookworm"):
    """DEBIAN_MIRROR chooses another mirror than debootstrap's own."""
    mirror = os.environ.get("DEBIAN_MIRROR", "").split()
    output_of("debootstrap", "--variant=minbase", suite, folder, *mirror)
    # Packages such as redis-server must not start their services.
    (folder / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
    (folder / "usr/sbin/policy-rc.d").chmod(0o755)


def copy_root(root, folder):
    """With its devices and owners."""
    output_of("cp", "-a", root, folder / "root")
    return folder / "root"


class Chroot:
    def __init__(self, folder):
        self.folder = folder
        self.environment = dict(ENVIRONMENT)
        # Behind a proxy, npm needs the certificates that it is given outside.
        if certificates := os.environ.get("NODE_EXTRA_CA_CERTS"):
            shutil.copyfile(certificates, folder / "etc/extra-ca.pem")
            self.environment["NODE_EXTRA_CA_CERTS"] = "/etc/extra-ca.pem"

    def command(self, script):
        settings = [f"{name}={value}" for name, value in self.environment.items()]
        enter = ["sh", "-ec", ENTER, "enter", str(self.folder)]
        return [*OWN_PID_NAMESPACE, *enter, *settings, "bash", "-euo", "pipefail", "-c", script]

    def run(self, script):
        """The output of a script, which must succeed."""
        return output_of(*self.command(script), stdin=subprocess.DEVNULL)

    def add(self, file):
        """Copies a file in, and returns its path there."""
        shutil.copy(file, self.folder / "tmp")
        return f"/tmp/{file.name}"
