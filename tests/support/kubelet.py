"""A whole node under qemu: Debian with systemd, containerd and a kubelet.

A kubelet changes sysctls, so it must never run outside the guest. The guest reaches nothing but
the test's own API server.
"""

import json
import shutil
import subprocess

from debian_packages import DebianPackages
from support.cluster import free_port
from support.debian import output_of
from support.guest import CACHE, MACHINES
from support.workloads import build_workload

# The API server reaches a kubelet by its node's name, at a port that qemu forwards.
NODE = "localhost"
# Pods look for the API server at the first address of the services' range.
API_SERVER = "10.0.0.1"
ADDRESS = "10.0.0.15"
# This kernel mounts its root without an initramfs.
PACKAGES = """linux-image-cloud-amd64 systemd containerd containernetworking-plugins apparmor
    busybox-static coreutils dash iproute2 kmod mount util-linux""".split()

UNIT = """[Unit]
DefaultDependencies=no
[Service]
ExecStart=/bin/sh -e /start
Delegate=yes
StandardOutput=tty
"""
START = f"""modprobe -a virtio_pci virtio_net bridge veth overlay
ip link add pods type bridge
ip link set eth0 up master pods
ip address add {ADDRESS}/24 dev pods
ip link set pods up
ip route add default via {API_SERVER}
containerd --log-level warn &
until ctr version; do sleep 1; done
for image in /images/*/*; do
  ctr -n k8s.io images import --base-name ${{image#/images/}} $image
done
exec kubelet --config=/etc/kubelet --kubeconfig=/etc/kubeconfig --hostname-override={NODE}
"""
CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "test.invalid/pause:1"
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
"""
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "type": "bridge",
    "bridge": "pods",
    "ipam": {"type": "host-local", "subnet": "10.0.0.0/24", "rangeStart": "10.0.0.100"},
}


def write_image(program, name, folder, archive):
    """An image of one static program, with the tag 1."""
    layout = folder / f"layout-{name}"
    image = ("--image", f"{layout}:1")
    output_of("umoci", "init", "--layout", layout)
    output_of("umoci", "new", *image)
    output_of("umoci", "insert", *image, program, f"/{name}")
    output_of("umoci", "config", *image, "--config.entrypoint", f"/{name}")
    output_of("tar", "-cf", archive, "-C", layout, ".")


class GuestNode:
    """It has our `image`, and for each of `programs` one named test.invalid/NAME:1."""

    def __init__(self, cluster, folder, image, programs):
        self.cluster, self.folder, self.port = cluster, folder, free_port()
        self.console = folder / "console"
        root = folder / "root"
        output_of("cp", "-a", DebianPackages("amd64", CACHE / "node").root(PACKAGES), root)
        self._fill(root, image, programs | {"pause": build_workload("pause.c", "-static")})
        output_of("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "disk", "4G")
        forwards = (
            f"hostfwd=tcp:127.0.0.1:{self.port}-{ADDRESS}:{self.port},"
            f"guestfwd=tcp:{API_SERVER}:443-cmd:{root}/bin/busybox nc 127.0.0.1 {cluster.port}"
        )
        boot = "root=/dev/nvme0n1 rootwait rw init=/lib/systemd/systemd systemd.unit=node.service"
        command = [
            *MACHINES["amd64"],
            *("-accel", "tcg", "-m", "2G", "-smp", "1", "-nographic", "-no-reboot"),
            *("-nic", f"user,model=virtio-net-pci,net=10.0.0.0/24,restrict=on,{forwards}"),
            *("-drive", f"file={folder}/disk,format=raw,if=none,id=disk,cache=unsafe"),
            *("-device", "nvme,drive=disk,serial=1", "-kernel", next(root.glob("boot/vmlinuz-*"))),
            *("-append", f"console=ttyS0 quiet panic=-1 {boot}"),
        ]
        with self.console.open("w") as log:
            self.qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def _fill(self, root, image, programs):
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupDriver": "systemd",
            "port": self.port,
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "makeIPTablesUtilChains": False,
        }
        files = {
            "start": START,
            "etc/systemd/system/node.service": UNIT,
            "etc/containerd/config.toml": CONTAINERD,
            "etc/cni/net.d/pods.conf": json.dumps(NETWORK),
            "etc/kubelet": json.dumps(kubelet),
            "etc/kubeconfig": self.cluster.kubeconfig(f"https://{API_SERVER}"),
            "etc/passwd": "root:x:0:0::/:/bin/sh\n",
            "etc/hosts": f"127.0.0.1 {NODE}\n",
            "etc/machine-id": "1" * 32 + "\n",
            "etc/resolv.conf": "",
        }
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        for name in ("proc", "sys", "dev", "run", "tmp", "volume", "images/test.invalid"):
            (root / name).mkdir(parents=True, exist_ok=True)
        (root / "var/run").symlink_to("/run")
        shutil.copy(self.cluster.bin / "kubelet", root / "usr/bin")
        shutil.copy(image, root / "images/test.invalid/pilotlight")
        for name, program in programs.items():
            write_image(program, name, self.folder, root / "images/test.invalid" / name)
        output_of("chroot", root, "/sbin/depmod", next(root.glob("lib/modules/*")).name)

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
