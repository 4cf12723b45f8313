"""A real Prometheus fires the shipped alert for a leak, and an assistant finds the leak's line."""

import json
import socket
import subprocess
import urllib.parse

import pytest

from support.capture import running
from support.cli import BUILD, PILOTLIGHT, ROOT, Server, wait_for
from support.debian import output_of
from support.machine import require
from support.wire import request
from support.workloads import SOURCES, build_workload

RULES = ROOT / "packaging/prometheus/pilotlight.rules.yml"


@pytest.fixture(scope="module")
def programs():
    """Debian's, unpacked, since installing it would start a server."""
    folder = BUILD / "interop" / "prometheus"
    if not (folder / "usr").exists():
        folder.mkdir(parents=True, exist_ok=True)
        output_of("apt-get", "download", "prometheus", cwd=folder)
        for package in folder.glob("*.deb"):
            output_of("dpkg-deb", "--extract", package, folder)
    return folder / "usr/bin"


def test_promtool_takes_the_rules(programs):
    subprocess.run([programs / "promtool", "check", "rules", RULES], check=True)


def test_an_alert_names_the_namespace_and_links_to_it(programs, tmp_path):
    labels = {"kind": "deadlock", "service_name": "api", "namespace": "prod", "instance": "here"}
    series = ",".join(f'{name}="{value}"' for name, value in labels.items())
    where = urllib.parse.quote_plus('{service_name="api",namespace="prod"}')
    annotations = {"summary": "prod/api: deadlock", "evidence": f"http://here/#/home?where={where}"}
    alert = {"exp_labels": labels | {"severity": "critical"}, "exp_annotations": annotations}
    test = {
        "interval": "1m",
        "input_series": [{"series": f"pilotlight_findings{{{series}}}", "values": "1 1"}],
        "alert_rule_test": [
            {"eval_time": "1m", "alertname": "PilotlightDeadlock", "exp_alerts": [alert]}
        ],
    }
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))
    output_of(programs / "promtool", "test", "rules", tmp_path / "test.yml")


def start_prometheus(programs, folder, target):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "pilotlight", "static_configs": [{"targets": [target]}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    command = [programs / "prometheus", f"--web.listen-address={address}"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    return f"http://{address}", running(*command, cwd=folder)


def firing(url):
    try:
        answer = request(f"{url}/api/v1/alerts")
    except OSError:
        return []
    alerts = answer.json()["data"]["alerts"] if answer.status == 200 else []
    return [each for each in alerts if each["state"] == "firing"]


def test_a_leak_fires_leads_to_its_line_and_clears(programs, python, tmp_path):
    require("bpf")
    preload = {"LD_PRELOAD": str(BUILD / "libpilotlight-heap.so")}
    with (
        running(build_workload("sessions.c"), env=preload) as leaking,
        running("sh", "-c", "while sleep 0.1; do :; done") as other,
        Server("up", "-p", f"{leaking.pid},{other.pid}", "--data", tmp_path / "data") as server,
    ):
        url, prometheus = start_prometheus(programs, tmp_path, server.url.removeprefix("http://"))
        with prometheus:
            (alert,) = wait_for(lambda: firing(url), 300, "the alert")
            assert alert["annotations"]["summary"] == "sessions: leak in open_session"
            where = urllib.parse.quote_plus('{service_name="sessions"}')
            assert alert["annotations"]["evidence"] == f"{server.url}/#/memory?where={where}"
            metrics = request(f"{server.url}/metrics").body
            assert b'pilotlight_service_alloc_bytes_total{service_name="sessions"}' in metrics
            subprocess.run([programs / "promtool", "check", "metrics"], input=metrics, check=True)

            assistant = [python, ROOT / "tests/slow/interop/python/assistant.py"]
            answer = subprocess.check_output([*assistant, PILOTLIGHT, server.url], cwd=SOURCES)
            assert b"// Never freed." in answer
            answer = subprocess.check_output([*assistant, f"{server.url}/mcp"])
            assert b"sessions.c" in answer

            leaking.kill()
            wait_for(lambda: not firing(url), 200, "the alert to clear")
