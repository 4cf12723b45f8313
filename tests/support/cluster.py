"""A real API server on etcd. Its pods are run by the tests, with runc, or by a guest's kubelet."""

import base64
import json
import socket
import subprocess

from support.cli import wait_for
from support.conda import conda_prefix
from support.debian import output_of


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Cluster:
    def __init__(self, folder, controllers=False):
        packages = ("kubernetes-server", "kubernetes-client", "etcd", "kubernetes-helm")
        self.folder, self.bin = folder, conda_prefix(*packages) / "bin"
        self.disabled_plugins = "" if controllers else "ServiceAccount"
        self.port, self.etcd_url = free_port(), f"http://127.0.0.1:{free_port()}"
        self.authority = folder / "certificates/apiserver.crt"
        self.log = (folder / "log").open("w")
        (folder / "tokens").write_text("admin,admin,1,system:masters\n")
        output_of("openssl", "genrsa", "-out", folder / "accounts.key", 2048)
        self.etcd = self._spawn(
            "etcd",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        )
        self.start()
        self.controllers = self._start_controllers() if controllers else []

    def _start_controllers(self):
        (self.folder / "kubeconfig").write_text(self.kubeconfig())
        flags = ["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]
        # An emulated node may be silent for long.
        own = [f"--root-ca-file={self.authority}", "--node-monitor-grace-period=10m"]
        return [
            self._spawn("kube-controller-manager", *flags, *own),
            self._spawn("kube-scheduler", *flags),
        ]

    def kubeconfig(self, url=None):
        authority = base64.b64encode(self.authority.read_bytes()).decode()
        server = {"server": url or f"https://127.0.0.1:{self.port}"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [
                {"name": "it", "cluster": server | {"certificate-authority-data": authority}}
            ],
            "users": [{"name": "it", "user": {"token": "admin"}}],
        }
        return json.dumps(config)

    def _spawn(self, name, *flags):
        return subprocess.Popen([self.bin / name, *flags], cwd=self.folder, stderr=self.log)

    def start(self):
        flags = f"""--etcd-servers={self.etcd_url} --secure-port={self.port} --cert-dir=certificates
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --authorization-mode=RBAC --token-auth-file=tokens
            --disable-admission-plugins={self.disabled_plugins}
            --service-account-issuer=https://test
            --service-account-key-file=accounts.key
            --service-account-signing-key-file=accounts.key"""
        self.server = self._spawn("kube-apiserver", *flags.split())
        ready = self._kubectl("get", "--raw=/readyz")
        wait_for(lambda: subprocess.run(ready, capture_output=True).returncode == 0, 120)

    def stop(self):
        self.server.kill()
        self.server.wait()

    def close(self):
        self.stop()
        for process in (*self.controllers, self.etcd):
            process.kill()
            process.wait()

    def _kubectl(self, *words):
        access = [f"--server=https://127.0.0.1:{self.port}", "--token=admin"]
        return [self.bin / "kubectl", *access, f"--certificate-authority={self.authority}", *words]

    def kubectl(self, *words, given=None):
        text = given if given is None or isinstance(given, str) else json.dumps(given)
        return subprocess.check_output(self._kubectl(*words), input=text, text=True)

    def forward(self, *words):
        """The process of `kubectl port-forward`."""
        return subprocess.Popen(
            self._kubectl("port-forward", *words), stdout=self.log, stderr=self.log
        )

    def tokens(self):
        """Those that the chart has made up."""
        data = self.get("-n", "profiler", "secret", "pilotlight-tokens")["data"]
        return {name: base64.b64decode(value).decode() for name, value in data.items()}

    def get(self, *words):
        return json.loads(self.kubectl("get", "-o", "json", *words))

    def helm(self, *words):
        access = [f"--kube-apiserver=https://127.0.0.1:{self.port}", "--kube-token=admin"]
        return output_of(self.bin / "helm", *access, f"--kube-ca-file={self.authority}", *words)


def pod(name, image, node="node-1", **metadata):
    """One of the Deployment `shop`."""
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "shop-5d9", "uid": "1"}
    metadata |= {"name": name, "labels": {"pod-template-hash": "5d9"}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"ownerReferences": [owner | {"controller": True}]},
        "spec": {"nodeName": node, "containers": [{"name": "app", "image": image}]},
    }


def status(container):
    entry = {"name": "app", "containerID": f"containerd://{container}", "ready": True}
    entry |= {"image": "x", "imageID": "", "restartCount": 0}
    return json.dumps({"status": {"containerStatuses": [entry]}})
