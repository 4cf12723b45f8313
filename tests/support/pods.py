"""Pods without Kubernetes: a stand-in for the API server, and processes in a kubelet's cgroups."""

import json
import queue
import secrets
import shlex
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Pod = dict[str, Any]


def running_pod(namespace: str, name: str, **requests: str) -> Pod:
    container = {"name": "app", "image": "shop:1", "resources": {"requests": requests}}
    status = {"name": "app", "containerID": f"containerd://{secrets.token_hex(32)}"}
    return {
        "metadata": {"namespace": namespace, "name": name, "uid": str(uuid.uuid4())},
        "spec": {"containers": [container]},
        "status": {"phase": "Running", "containerStatuses": [status]},
    }


class Handler(BaseHTTPRequestHandler):
    server: "ApiServer"

    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.send_response(200)
        self.end_headers()
        if "watch" in query:
            while pod := self.server.changes.get():
                self.wfile.write(json.dumps({"type": "MODIFIED", "object": pod}).encode() + b"\n")
            return
        start = int(query.get("continue", 0))
        end, pods = start + int(query["limit"]), self.server.pods
        metadata = {"resourceVersion": "1", "continue": str(end) if end < len(pods) else ""}
        page = {"kind": "PodList", "metadata": metadata, "items": pods[start:end]}
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_: Any) -> None:
        pass


class ApiServer(ThreadingHTTPServer):
    """Lists `pods` to one agent, which `flags` lead here, and then sends it `changes`."""

    def __init__(self, pods: list[Pod], folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.pods = pods
        self.changes: queue.Queue[Pod | None] = queue.Queue()
        config = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it"}}],
            "clusters": [
                {"name": "it", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}
            ],
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        self.flags = [f"--kubeconfig={folder}/kubeconfig", "--node-name=node-1"]
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        self.changes.put(None)
        self.shutdown()
        super().server_close()


class PodCgroups:
    """Close it once the processes in them have ended."""

    def __init__(self) -> None:
        mounts = Path("/sys/fs/cgroup")
        hierarchy = mounts / "pids" if (mounts / "pids").exists() else mounts
        self.top = hierarchy / f"pilotlight-test-{secrets.token_hex(4)}"
        self.top.mkdir()

    def command(self, pod: Pod, *words: object, container: int = 0) -> list[str]:
        """Runs `words` as one of the pod's containers."""
        name = pod["status"]["containerStatuses"][container]["containerID"].split("/")[-1]
        cgroup = self.top / "kubepods" / f"pod{pod['metadata']['uid']}" / name
        cgroup.mkdir(parents=True)
        return ["sh", "-c", f"echo $$ >{cgroup}/cgroup.procs; exec {shlex.join(map(str, words))}"]

    def close(self) -> None:
        subprocess.run(["find", self.top, "-depth", "-type", "d", "-delete"], check=True)
