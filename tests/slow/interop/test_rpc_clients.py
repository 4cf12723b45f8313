"""A Connect client reads in every codec, and a gRPC library sends OTLP."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from support.capture import by_label
from support.cli import Server
from support.wire import CPU, TICK, cpu_pprof, ingest, self_signed_certificate

SEND_OTLP = Path(__file__).parent / "python/send_otlp.py"


@pytest.mark.parametrize("codec", ["proto", "json", "grpc"])
def test_grafanas_client_reads_everything_back(tmp_path, go_programs, codec):
    then = int(time.time()) - 600
    window = {"start": (then - 60) * 1000, "end": (then + 60) * 1000}
    select = {"profileTypeID": CPU, "labelSelector": '{service_name="api"}', **window}
    spans = {"exemplarType": "EXEMPLAR_TYPE_SPAN", "step": 15, **select}
    span = "00000000000000aa"

    def call(method, **fields):
        command = [go_programs / "grafana", server.url, codec, method]
        done = subprocess.run(command, input=json.dumps(fields), text=True, capture_output=True)
        return json.loads(done.stdout) if done.returncode == 0 else done.stderr

    with Server("serve", "--data", tmp_path / "data") as server:
        profile = cpu_pprof({"main;hot": 7}, {"span_id": span}, at=then, seconds=10)
        ingest(server.url, "api", profile, format="pprof")
        total = str(7 * TICK)

        assert call("ProfileTypes", start=1000, end=4000) == {}
        assert call("ProfileTypes", **window)["profileTypes"][0]["ID"] == CPU
        assert call("GetProfileStats")["dataIngested"]
        assert "service_name" in call("LabelNames", **window)["names"]
        assert call("LabelValues", name="service_name", **window) == {"names": ["api"]}
        labels = [{"name": "service_name", "value": "api"}]
        assert call("Series", labelNames=["service_name"]) == {"labelsSet": [{"labels": labels}]}

        graph = call("SelectMergeStacktraces", **select)["flamegraph"]
        assert (graph["names"], graph["total"]) == (["total", "main", "hot"], total)
        assert call("SelectMergeSpanProfile", spanSelector=[span], **select)["flamegraph"] == graph
        assert call("Diff", left=select, right=select)["flamegraph"]["rightTicks"] == total
        merged = call("SelectMergeProfile", **select)
        assert merged["sample"][0]["value"] == [total]
        wrapped = call("SelectMergeStacktraces", format="PROFILE_FORMAT_PPROF", **select)
        assert wrapped["pprof"]["profile"] == merged

        [point] = call("SelectSeries", **spans)["series"][0]["points"]
        assert (point["value"], point["timestamp"]) == (7 * TICK, str(then * 1000))
        assert point["exemplars"][0]["spanId"] == span
        heatmap = call("SelectHeatmap", queryType="HEATMAP_QUERY_TYPE_SPAN", **spans)
        assert sum(heatmap["series"][0]["slots"][0]["counts"]) == 1
        assert "invalid_argument: " in call("SelectSeries", **{**spans, "labelSelector": "{"})


def send_otlp(python, *arguments, **options):
    return subprocess.check_output([python, SEND_OTLP, *map(str, arguments)], text=True, **options)


@pytest.mark.parametrize("transport", ["grpc", "grpc-gzip", "protobuf", "json"])
def test_otlp(url, python, transport):
    stacks = 10_000  # Larger than HTTP/2's window.
    outcome = send_otlp(python, url, transport, "checkout", stacks)
    assert outcome.count("OK") == 2 and "another" not in outcome
    assert by_label(url, "service_name") == {"checkout": 2 * 3 * stacks * TICK}


def test_grpc_refusals_reach_the_client(url, python):
    outcome = send_otlp(python, url, "grpc", "checkout", 10_000, env={"PILOTLIGHT_TOKEN": "wrong"})
    assert outcome.count("UNAUTHENTICATED that is not this server's token") == 2
    assert "RESOURCE_EXHAUSTED" in send_otlp(python, url, "grpc", "x" * (65 << 10), 1)


def test_grpc_under_tls(tmp_path, python):
    cert, key = self_signed_certificate(tmp_path)
    with Server(
        "serve", "--data", tmp_path / "data", "--tls-cert", cert, "--tls-key", key
    ) as server:
        env = {**os.environ, "PILOTLIGHT_TOKEN": "unused"}
        assert send_otlp(python, server.url, "grpc", "checkout", 1, cert, env=env).count("OK") == 2
