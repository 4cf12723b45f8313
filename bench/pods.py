"""What labels and requests cost an agent on a node with 250 pods.

Two agents run side by side on the same 500 processes, and only one is told of the pods. One pod's
status changes each second. CPU time is from each process's own clock, so other load matters little.
"""

import contextlib
import secrets
import subprocess
import time
from pathlib import Path

from bench.crowd import MB, by_label, main_in_namespace, run_module_in_namespace
from bench.footprint import children, cpu_seconds, resident_bytes
from bench.harness import PILOTLIGHT, Report
from tests.support.pods import ApiServer, Pod, PodCgroups, running_pod

PODS = 250
WARM_UP_SECONDS = 40
SECONDS = 120
DAY = "2025-03-01T12:00:00Z"


def full_pod(number: int) -> Pod:
    """With a sidecar, and all that a kubelet and the API server add: about 13 KB."""
    pod = running_pod(f"team-{number % 10}", f"shop-{number}", cpu="100m", memory="128Mi")
    (app,) = pod["spec"]["containers"]
    app["env"] = [{"name": f"SETTING_{each}", "value": "x" * 30} for each in range(20)]
    pod["spec"]["containers"].append(app | {"name": "proxy"})
    mounts = [{"name": f"volume-{each}", "mountPath": f"/mnt/{each}"} for each in range(4)]
    pod["status"]["containerStatuses"] = [
        {
            "name": name,
            "containerID": f"containerd://{secrets.token_hex(32)}",
            "image": "registry.example.com/shop:1",
            "imageID": f"registry.example.com/shop@sha256:{secrets.token_hex(32)}",
            "ready": True,
            "restartCount": 1,
            "state": {"running": {"startedAt": DAY}},
            "lastState": {
                "terminated": {
                    "containerID": f"containerd://{secrets.token_hex(32)}",
                    "finishedAt": DAY,
                }
            },
            "resources": app["resources"],
            "volumeMounts": mounts,
        }
        for name in ("app", "proxy")
    ]
    conditions = "PodScheduled PodReadyToStartContainers Initialized ContainersReady Ready".split()
    pod["status"]["conditions"] = [
        {"type": each, "status": "True", "lastTransitionTime": DAY} for each in conditions
    ]
    owner = {"kind": "StatefulSet", "name": f"shop-{number % 50}", "controller": True}
    fields: Pod = {f"f:setting-{each}": {} for each in range(380)}
    pod["metadata"] |= {
        "resourceVersion": "1",
        "ownerReferences": [owner],
        "managedFields": [{"fieldsV1": fields}],
    }
    return pod


def start(stack: contextlib.ExitStack, *command: str | Path) -> int:
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.terminate)
    return process.pid


def start_agent(stack: contextlib.ExitStack, folder: Path, flags: list[str]) -> int:
    """With a server of its own, which is not counted."""
    folder.mkdir()
    with (folder / "log").open("w") as log:
        serve = [str(PILOTLIGHT), "serve", f"--data={folder}/data", "--listen=127.0.0.1:0"]
        server = subprocess.Popen(serve, stderr=log)
    stack.callback(server.wait)
    stack.callback(server.terminate)
    while "listening on" not in (said := (folder / "log").read_text()):
        if server.poll() is not None:
            raise RuntimeError(said)
        time.sleep(0.1)
    url = said.split("listening on ")[1].split()[0]
    places = (f"--server={url}", f"--spool={folder}/spool", f"--cache-dir={folder}/cache")
    return start(stack, PILOTLIGHT, "agent", *places, *flags)


def compare(report: Report, scratch: Path) -> None:
    pods = [full_pod(number) for number in range(PODS)]
    with contextlib.ExitStack() as stack:
        api = stack.enter_context(ApiServer(pods, scratch))
        cgroups = stack.enter_context(contextlib.closing(PodCgroups()))
        for pod in pods:
            for container in (0, 1):
                start(stack, *cgroups.command(pod, "sleep", "infinity", container=container))
        plain = start_agent(stack, scratch / "plain", [])
        labelling = start_agent(stack, scratch / "labelling", api.flags)
        time.sleep(WARM_UP_SECONDS)
        parts = {
            "capture": (plain, labelling),
            "sender": (min(children(plain)), min(children(labelling))),
        }
        before = {pid: cpu_seconds(pid) for pids in parts.values() for pid in pids}
        began = time.monotonic()
        for second in range(SECONDS):
            api.changes.put(pods[second % PODS])
            time.sleep(1)
        seconds = time.monotonic() - began
        percents = {pid: 100 * (cpu_seconds(pid) - used) / seconds for pid, used in before.items()}
        sizes = {pid: resident_bytes(pid) / MB for pid in before}

    for type in ("rss", "__cpu_request"):
        found = by_label(scratch / "labelling", "pod", "-t", type).keys() - {"[none]"}
        report.figure(f"pods with {type}", len(found), at_least=PODS)
    for name, unit, figures, most in (
        ("memory", "MB", sizes, 10),
        ("CPU time, of one core", "%", percents, 0.1),
    ):
        added = sum(figures[ours] - figures[theirs] for theirs, ours in parts.values())
        report.figure(f"{name}, added by the pods", added, unit, at_most=most)
        for part, (theirs, ours) in parts.items():
            report.figure(f"  {part}, without", figures[theirs], unit)
            report.figure(f"  {part}, with", figures[ours], unit)


def run(report: Report, scratch: Path) -> None:
    run_module_in_namespace("bench.pods", report, scratch)


if __name__ == "__main__":
    main_in_namespace(compare)
