"""The chart and the image, against a real API server, with containers that runc runs."""

import contextlib
import json
import shutil
import time

import pytest

from support.capture import running
from support.cli import Server, await_address, wait_for
from support.cluster import Cluster, pod, status
from support.debian import output_of
from support.machine import require
from support.runc import Node
from support.wire import request
from support.workloads import build_workload

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, packages):
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.helm(
            "install", "pilotlight", packages.chart, "-n", "profiler", "--create-namespace"
        )
        yield cluster


def test_the_chart_keeps_its_tokens_and_takes_other_values(cluster, packages):
    before = cluster.tokens()
    cluster.helm("upgrade", "pilotlight", packages.chart, "-n", "profiler")
    assert cluster.tokens() == before and len(set(before.values())) == 2
    values = "server.clickhouseSecret=a,server.teamTokensSecret=b,server.args={--retention,30d}"
    rendered = cluster.helm("template", "other", packages.chart, "--set", values)
    assert "created" in cluster.kubectl("create", "--dry-run=server", "-f", "-", given=rendered)


def test_an_image_may_have_a_number_for_its_tag(cluster, packages, tmp_path):
    # Helm reads an integer from a flag, and a floating-point number from a file.
    (tmp_path / "values").write_text("image: {tag: 20250301}")
    for flag in ("--set=image.tag=20250301", f"--values={tmp_path}/values"):
        rendered = cluster.helm("template", "other", packages.chart, flag)
        assert rendered.count('image: "pilotlight:20250301"') == 2
    (tmp_path / "values").write_text("image: {tag: 1.10}")
    with pytest.raises(AssertionError, match="put image.tag in quotes"):
        cluster.helm("template", "other", packages.chart, f"--values={tmp_path}/values")


class Deployment:
    """The chart's two containers, as its manifests have them, but on loopback."""

    def __init__(self, cluster, node, image, folder):
        self.cluster, self.node, self.folder = cluster, node, folder
        output_of("skopeo", "copy", f"oci-archive:{image}", f"oci:{folder}/layout:it")
        output_of("umoci", "unpack", "--image", f"{folder}/layout:it", folder / "image")
        self.tokens = cluster.tokens()
        for name in ("tokens", "account"):
            (folder / name).mkdir()
        for name, token in self.tokens.items():
            (folder / "tokens" / name).write_text(token)
        shutil.copy(cluster.authority, folder / "account/ca.crt")
        self.rotations = 0
        self.rotate_token()
        server = self._run("statefulset/pilotlight", "--listen=127.0.0.1:0")
        self.url = await_address(node.containers[server], node.folder / server / "log")
        self.agent = self._run("daemonset/pilotlight-agent", f"--server={self.url}")

    def rotate_token(self):
        """Each token is bound to a secret, so that deleting that ends it."""
        self.rotations += 1
        kubectl, name = self.cluster.kubectl, f"binding-{self.rotations}"
        kubectl("-n", "profiler", "create", "secret", "generic", name)
        bound = ["--bound-object-kind=Secret", f"--bound-object-name={name}"]
        token = kubectl("-n", "profiler", "create", "token", "pilotlight-agent", *bound)
        (self.folder / "account/token").write_text(token)
        if self.rotations > 1:
            kubectl("-n", "profiler", "delete", "secret", f"binding-{self.rotations - 1}")

    def _run(self, workload, address):
        spec = self.cluster.get("-n", "profiler", workload)["spec"]["template"]["spec"]
        (container,) = spec["containers"]
        security = spec["securityContext"] | container["securityContext"]
        mounts = {ACCOUNT: (self.folder / "account", True)}
        for mount in container["volumeMounts"]:
            sources = {"cgroups": "/sys/fs/cgroup", "token": self.folder / "tokens"}
            source = sources.get(mount["name"].replace("tokens", "token"))
            if not source:
                source = self.folder / f"{container['name']}-{mount['name']}"
                source.mkdir()
                source.chmod(0o777)
            mounts[mount["mountPath"]] = (source, mount.get("readOnly", False))
        flag = address.split("=")[0]
        added = [f"CAP_{name}" for name in security["capabilities"].get("add", [])]
        image = json.loads((self.folder / "image/config.json").read_text())["process"]
        variables = ["KUBERNETES_SERVICE_HOST=127.0.0.1", "NODE_NAME=node-1"]
        return self.node.run(
            "0" * 32,
            self.folder / "image/rootfs",
            image["args"] + [address if flag in word else word for word in container["args"]],
            mounts,
            shares_pids=spec.get("hostPID", False),
            user={"uid": security["runAsUser"], "gid": security.get("runAsGroup", 0)},
            capabilities={each: added for each in ("bounding", "effective", "permitted")},
            env=[*image["env"], *variables, f"KUBERNETES_SERVICE_PORT={self.cluster.port}"],
        )

    def ask(self, report, **parameters):
        headers = {"Authorization": f"Bearer {self.tokens['read-token']}"}
        return request(f"{self.url}/api/v1/{report}", None, headers, **parameters).json()

    def labels(self, where):
        found = self.ask("labels", where=where).get("labels", [])
        return {each["name"]: each["values"] for each in found}


def start_pod(cluster, node, name, tag, factor, late=0, cores=None, **metadata):
    cluster.kubectl("create", "-f", "-", given=pod(name, f"registry:5000/shop:{tag}", **metadata))
    uid = cluster.get("pod", name)["metadata"]["uid"]
    container = node.run_program(uid, build_workload("shop.c", "-static"), factor, cores=cores)
    time.sleep(late)
    cluster.kubectl("patch", "pod", name, "--subresource=status", "-p", status(container))
    return container


def test_pods_are_labelled_through_a_rollout_and_an_outage(cluster, packages, tmp_path):
    require("bpf")
    with contextlib.closing(Node(tmp_path)) as node:
        ours = Deployment(cluster, node, packages.image, tmp_path)
        private = start_pod(
            cluster, node, "private", 1, 1, annotations={"pilotlight/profile": "false"}
        )
        old = start_pod(cluster, node, "old", "1.4", 1, late=12)
        labels = wait_for(lambda: ours.labels(f'{{container="{old}"}}'))
        expected = {"namespace": "default", "pod": "old", "container_name": "app", "node": "node-1"}
        expected |= {"workload": "shop", "service_name": "shop", "version": "1.4"}
        expected |= {"image": "registry:5000/shop:1.4", "host": "node-1"}
        assert {name: labels.get(name) for name in expected} == {
            name: [value] for name, value in expected.items()
        }
        node.stop(private)

        limited = {"resource.opentelemetry.io/service.name": "limited"}
        start_pod(cluster, node, "limited", 1, 4, cores=0.1, annotations=limited)
        ours.rotate_token()
        cluster.stop()
        time.sleep(10)
        cluster.start()
        time.sleep(45)
        node.stop(old)
        cluster.kubectl("delete", "pod", "old", "--force", "--grace-period=0")
        start_pod(cluster, node, "new", "1.5", 3)

        def found():
            findings = ours.ask("findings")["findings"]
            return {(each["kind"], each["service"], each["function"]): each for each in findings}

        wanted = {("regression", "shop", "price"), ("throttling", "limited", "price")}
        wait_for(lambda: time.sleep(3) or wanted <= set(found()), 180, "both findings")
        assert "0.1 cores" in found()["throttling", "limited", "price"]["summary"]
        assert ours.labels('{exe="app", image=""}') == {}
        assert ours.labels(f'{{container="{private}"}}') == {}
        assert "plain perf events" not in node.log(ours.agent)
        assert not {"__pod_uid", "__named"} & set(ours.labels("{}"))


def test_a_full_node_costs_little(cluster, tmp_path):
    def child_of(server):
        with open(f"/proc/{server.process.pid}/task/{server.process.pid}/children") as children:
            return children.read().split()[0]

    def anonymous_bytes(server):
        with open(f"/proc/{child_of(server)}/statm") as sizes:
            _, resident, shared, *_ = map(int, sizes.read().split())
        return (resident - shared) * 4096

    bulky = {"annotations": {"notes": "x" * 8000}}
    pods = [pod(f"many-{number}", "shop:1", "full", **bulky) for number in range(250)]
    cluster.kubectl("create", "-f", "-", given={"apiVersion": "v1", "kind": "List", "items": pods})
    (tmp_path / "config").write_text(cluster.kubeconfig())
    flags = ["--kubeconfig", tmp_path / "config", "--node-name", "full"]
    with (
        running("sleep", 60) as target,
        Server("up", "-p", target.pid, "--data", tmp_path / "a") as plain,
        Server("up", "-p", target.pid, "--data", tmp_path / "b", *flags) as labelled,
    ):
        time.sleep(12)
        added = anonymous_bytes(labelled) - anonymous_bytes(plain)
        print(f"250 pods add {added / 1e6:.1f} MB")
        assert "cannot follow" not in labelled.log() and added < 10e6
        assert b"full" in request(f"{labelled.url}/api/v1/labels").body
