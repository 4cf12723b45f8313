"""Runs containers with runc as a kubelet would, in a PID namespace that stands for the node's."""

import json
import secrets
import shutil
import subprocess
from pathlib import Path

from support.capture import OWN_PID_NAMESPACE
from support.cli import wait_for
from support.debian import output_of

KERNEL_MOUNTS = [
    {"destination": "/proc", "type": "proc", "source": "proc"},
    {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
    {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
]


class Node:
    def __init__(self, folder):
        self.folder, self.containers = folder, {}
        self.cgroup = f"/pilotlight-test-{secrets.token_hex(4)}"
        self.namespace = subprocess.Popen([*OWN_PID_NAMESPACE, "sleep", "3600"])
        children = Path(f"/proc/{self.namespace.pid}/task/{self.namespace.pid}/children")
        init = wait_for(children.read_text).strip()
        wait_for(lambda: Path(f"/proc/{init}/comm").read_text() == "sleep\n")
        self.runc = ["nsenter", "-t", init, "--pid", "--mount", "runc", "--root", folder / "runc"]

    def run(self, uid, root, command, mounts=None, shares_pids=False, cores=None, **process):
        """The new container's id. `mounts` has each path's source, and if it is read-only."""
        name = secrets.token_hex(32)
        bundle = self.folder / name
        bundle.mkdir()
        bound = [
            {"destination": path, "source": str(source), "options": ["rbind", *["ro"] * read_only]}
            for path, (source, read_only) in (mounts or {}).items()
        ]
        namespaces = ["mount", "ipc", "uts", "cgroup", *([] if shares_pids else ["pid"])]
        defaults = {"args": command, "cwd": "/", "user": {"uid": 0, "gid": 0}}
        config = {
            "ociVersion": "1.0.2",
            "root": {"path": str(root), "readonly": True},
            "hostname": name[:8],
            "process": defaults | process,
            "mounts": KERNEL_MOUNTS + bound,
            "linux": {
                "namespaces": [{"type": each} for each in namespaces],
                "cgroupsPath": f"{self.cgroup}/kubepods/burstable/pod{uid}/{name}",
                "resources": {"cpu": {"quota": int(cores * 1e5), "period": 100000}}
                if cores
                else {},
            },
        }
        (bundle / "config.json").write_text(json.dumps(config))
        with (bundle / "log").open("w") as log:
            command = [*self.runc, "run", "--bundle", bundle, name]
            self.containers[name] = subprocess.Popen(command, stdout=log, stderr=log)
        return name

    def run_program(self, uid, program, *arguments, **options):
        root = self.folder / f"root-{uid}"
        root.mkdir()
        shutil.copy(program, root / "app")
        return self.run(uid, root, ["/app", *map(str, arguments)], **options)

    def log(self, name):
        return (self.folder / name / "log").read_text()

    def stop(self, name):
        subprocess.run([*self.runc, "delete", "--force", name])
        self.containers.pop(name).wait(30)

    def close(self):
        for name in list(self.containers):
            self.stop(name)
        self.namespace.kill()
        self.namespace.wait()
        mounts = Path("/sys/fs/cgroup")
        for ours in [*mounts.glob(self.cgroup[1:]), *mounts.glob(f"*{self.cgroup}")]:
            output_of("find", ours, "-depth", "-type", "d", "-delete")
