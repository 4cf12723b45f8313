"""Kubernetes' own programs keep thousands of goroutines waiting, and have nothing wrong."""

from support.cli import pilotlight, pilotlight_json
from support.cluster import Cluster


def test_an_idle_control_plane_has_no_finding(tmp_path):
    recording = tmp_path / "idle.pilot"
    cluster = Cluster(tmp_path, controllers=True)
    try:
        programs = (cluster.server, cluster.etcd, *cluster.controllers)
        pids = ",".join(str(program.pid) for program in programs)
        pilotlight("record", "-p", pids, "-t", "cpu,offcpu", "-d", "45s", "-o", recording)
    finally:
        cluster.close()
    findings = pilotlight_json("findings", recording, status=None)["findings"]
    # Their start is work, and may stand out.
    assert [each["summary"] for each in findings if each["type"] == "offcpu"] == []
