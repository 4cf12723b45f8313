"""The whole chart, on a node whose kubelet and containerd run its pods."""

import contextlib
import time

from support.cli import wait_for
from support.cluster import Cluster, free_port
from support.kubelet import NODE, GuestNode
from support.wire import request
from support.workloads import build_workload

PATIENCE = 900  # The node is emulated.
VOLUME = {
    "apiVersion": "v1",
    "kind": "PersistentVolume",
    "metadata": {"name": "volume"},
    "spec": {
        "capacity": {"storage": "20Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/volume"},
        "nodeAffinity": {
            "required": {
                "nodeSelectorTerms": [
                    {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [NODE]}]}
                ]
            }
        },
    },
}


def deployment(resources):
    container = {"name": "app", "image": "test.invalid/shop:1", "args": ["4"]}
    template = {
        "metadata": {"labels": {"app": "shop"}},
        "spec": {"containers": [container | {"resources": resources}]},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "shop"},
        "spec": {"selector": {"matchLabels": {"app": "shop"}}, "template": template},
    }


def install(cluster, chart):
    """The cluster has no DNS, so the agent is told the server's address once there is one."""
    cluster.kubectl("create", "-f", "-", given=VOLUME)
    release = ("pilotlight", chart, "-n", "profiler", "--wait", f"--timeout={PATIENCE}s")
    cluster.helm("install", *release, "--create-namespace", "--set=agent.nodeSelector.not=yet")
    address = cluster.get("-n", "profiler", "pod", "pilotlight-0")["status"]["podIP"]
    cluster.helm("upgrade", *release, f"--set=agent.server=http://{address}:4040")


def test_the_chart_profiles_another_pod(packages, tmp_path):
    for name in ("cluster", "node"):
        (tmp_path / name).mkdir()
    programs = {"shop": build_workload("shop.c", "-static")}
    with contextlib.ExitStack() as stack:
        cluster = Cluster(tmp_path / "cluster", controllers=True)
        stack.callback(cluster.close)
        stack.callback(GuestNode(cluster, tmp_path / "node", packages.image, programs).close)
        install(cluster, packages.chart)
        resources = {"requests": {"cpu": "50m", "memory": "32Mi"}, "limits": {"cpu": "100m"}}
        cluster.kubectl("create", "-f", "-", given=deployment(resources))
        port = free_port()
        stack.callback(cluster.forward("-n", "profiler", "service/pilotlight", f"{port}:4040").kill)
        headers = {"Authorization": f"Bearer {cluster.tokens()['read-token']}"}

        def ask(report, **parameters):
            url = f"http://127.0.0.1:{port}/api/v1/{report}"
            return request(url, None, headers, **parameters).json()

        shop = '{workload="shop"}'

        def limits():
            time.sleep(10)
            with contextlib.suppress(OSError):
                found = ask("findings", type="cpu", where=shop).get("findings", [])
                # Stacks and names come late, after the kubelet's own large binary is read.
                return [
                    each
                    for each in found
                    if each["kind"] == "throttling" and each["function"].isidentifier()
                ]

        (finding,) = wait_for(limits, PATIENCE, "the finding")
        assert (finding["namespace"], finding["service"]) == ("default", "shop")
        # An emulated agent takes too few samples to rank the functions.
        wait_for(
            lambda: "price" in [row["name"] for row in ask("top", where=shop)["rows"]], PATIENCE
        )
        labels = {
            each["name"]: each["values"] for each in ask("labels", where='{exe="shop"}')["labels"]
        }
        expected = {"workload": "shop", "container_name": "app", "version": "1", "node": NODE}
        assert {name: labels[name] for name in expected} == {
            name: [value] for name, value in expected.items()
        }
        throttled = ask("top", type="__throttled_time", where=shop, by="label:exe")["rows"]
        assert [row["name"] for row in throttled] == ["shop"]
        for type, amount in (("__cpu_request", 50), ("__memory_request", 32 << 20)):
            (series,) = ask("history", type=type, where=shop, step="10s")["series"]
            assert max(point["value"] or 0 for point in series["points"]) == amount
        log = cluster.kubectl("-n", "profiler", "logs", "daemonset/pilotlight-agent")
        assert "plain perf events" not in log and "cannot follow" not in log
