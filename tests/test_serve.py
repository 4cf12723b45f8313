"""`serve` and `view`: starting, stopping, and who gets in."""

import base64
import os
import re
import signal
import socket
import ssl
import subprocess
import sys

import pytest

from support.capture import NOBODY, total
from support.cli import Server, pilotlight, refusal
from support.machine import require
from support.wire import TICK, ingest, pprof, push, request, self_signed_certificate


@pytest.fixture
def data(tmp_path):
    return ("--data", tmp_path / "data")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def status_for_nobody(url, body=None):
    """The status that a request gets from another user's process."""
    script = (
        "import http.client, sys\n"
        "connection = http.client.HTTPConnection(sys.argv[1])\n"
        "connection.request('POST' if sys.argv[3] else 'GET', sys.argv[2], sys.argv[3])\n"
        "print(connection.getresponse().status)"
    )
    host, path = re.match("http://([^/]+)(.*)", url).groups()
    return int(
        subprocess.check_output([*NOBODY, sys.executable, "-c", script, host, path, body or ""])
    )


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_stops_cleanly_despite_a_stalled_client_and_keeps_its_data(data, how):
    with Server("serve", *data) as server:
        ingest(server.url, "api", "main;work 3")
        with socket.create_connection(("127.0.0.1", server.url.rsplit(":", 1)[1])) as stalled:
            stalled.sendall(b"POST /ingest?name=api HTTP/1.1\r\nContent-Length: 99\r\n\r\nmain 1\n")
            assert server.stop(how) == 0
    with Server("serve", *data) as server:
        assert total(server.url) == 3 * TICK
    assert "check the URL, and that the server is running" in refusal("top", server.url)


def test_view_serves_a_file_for_reading_only(tmp_path):
    (tmp_path / "old.folded").write_text("main;work 3\n")
    with Server("view", tmp_path / "old.folded") as server:
        assert total(server.url) == 3
        assert "choose from: samples" in refusal("top", server.url, "-t", "heap")
        assert "only shows profiles" in ingest(server.url, "api", "a 1", 403).json()["message"]
        assert "default-src 'none'" in request(server.url).headers["Content-Security-Policy"]
        assert server.stop(signal.SIGINT) == 0


def test_what_cannot_start_says_why(tmp_path, data):
    other = ("--data", tmp_path / "other")
    free = ("--listen", "127.0.0.1:0")
    (tmp_path / "empty").touch()
    with Server("serve", *data) as server:
        assert "--listen" in refusal("serve", *other, "--listen", server.url[len("http://") :])
        assert str(data[1]) in refusal("serve", *data, *free)
    assert "HOST:PORT" in refusal("serve", *other, "--listen", "127.0.0.1:http", status=2)
    assert "must hold a token" in refusal(
        "serve", *other, *free, "--token-file", tmp_path / "empty"
    )
    assert "--tls-key" in refusal("serve", *other, *free, "--tls-cert", "x", status=2)
    assert "empty" in refusal("serve", "--data", tmp_path / "empty" / "below", *free)
    assert "missing" in refusal("view", tmp_path / "missing", *free)
    assert not other[1].exists()


def test_listening_beyond_loopback_needs_a_token_or_consent(data):
    isolated = ("unshare", "--net")
    require("namespaces")
    assert "--no-auth" in refusal(
        "serve", *data, "--listen", "0.0.0.0:0", prefix=isolated, status=2
    )
    for flags, token in ((["--no-auth"], ""), ([], "secret")):
        env = {**os.environ, "PILOTLIGHT_TOKEN": token}
        with Server("serve", *data, *flags, listen="0.0.0.0:0", prefix=isolated, env=env) as server:
            assert server.url.startswith("http://0.0.0.0:")


@pytest.mark.parametrize(
    "flags, sudo_user, reading", [((), "", 403), ((), "65534", 200), (("--no-auth",), "", 200)]
)
def test_other_users_may_push_but_not_read(data, flags, sudo_user, reading):
    require("root")
    with Server("serve", *data, *flags, env={**os.environ, "SUDO_UID": sudo_user}) as server:
        assert status_for_nobody(f"{server.url}/ingest?name=api", "main 1") == 200
        assert status_for_nobody(f"{server.url}/healthz") == 200
        for path in ("/api/v1/top", "/api/v1/frames", "/metrics"):
            assert status_for_nobody(server.url + path) == reading


def test_web_pages_can_neither_read_nor_write(data):
    with Server("serve", *data, "--no-auth", "--allow-host", "profiles.test") as server:
        ingest(server.url, "api", "main 1", headers={"Origin": server.url})
        ingest(server.url, "api", "main 1", headers={"Host": "profiles.test"})
        for foreign in ({"Host": "rebound.test"}, {"Origin": "http://localhost:1"}):
            ingest(server.url, "api", "main 1", 403, headers=foreign)
            assert request(f"{server.url}/api/v1/top", headers=foreign).status == 403
        assert total(server.url) == 2 * TICK


def test_tokens(tmp_path, data):
    flags = []
    for name in ("token", "read-token", "write-token"):
        (tmp_path / name).write_text(f"the-{name}\n")
        flags += [f"--{name}-file", tmp_path / name]
    basic = {"Authorization": "Basic " + base64.b64encode(b"anyone:the-write-token").decode()}
    with Server("serve", *data, *flags) as server:
        ingest(server.url, "api", "main 1", 401)
        ingest(server.url, "api", "main 1", 403, headers=bearer("the-read-token"))
        ingest(server.url, "api", "main 1", headers=bearer("the-token"))
        ingest(server.url, "api", "main 1", headers=basic)
        assert "PILOTLIGHT_TOKEN" in refusal("top", server.url)
        assert "only write" in refusal("top", server.url, "--token-file", tmp_path / "write-token")
        assert total(server.url, "--token-file", tmp_path / "read-token") == 2 * TICK
        pilotlight("top", server.url, env={**os.environ, "PILOTLIGHT_TOKEN": "the-token"})
        assert "the-" not in server.log()


def test_tls_is_verified(tmp_path, data):
    cert, key = self_signed_certificate(tmp_path)
    with Server("serve", *data, "--tls-cert", cert, "--tls-key", key) as server:
        stacks = "".join(f"main;function_{n} 1\n" for n in range(5000))
        ingest(server.url, "api", stacks, tls=ssl.create_default_context(cafile=cert))
        assert total(server.url, "--ca-file", cert) == 5000 * TICK
        assert "--ca-file" in refusal("top", server.url)
        # The same address, and unlike localhost it needs no /etc/hosts.
        other_name = server.url.replace("127.0.0.1", "127.1")
        assert "mismatch" in refusal("top", other_name, "--ca-file", cert)
    bad_key = ("--tls-cert", cert, "--tls-key", cert, "--listen", "127.0.0.1:0")
    assert "TLS key" in refusal("serve", *data, *bad_key)


def test_metrics_count_what_happened(data):
    with Server("serve", *data) as server:
        ingest(server.url, "api", "main;a 3\nmain;b 4")
        ingest(server.url, "api", "main 1", 400, from_="20010101")
        assert request(f'{server.url}/no"route').status == 404
        lines = request(f"{server.url}/metrics").body.decode().splitlines()
    values = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    assert values["pilotlight_stored_samples_total"] == "7"
    assert values["pilotlight_failed_writes_total"] == "1"
    assert values["pilotlight_ingest_lag_seconds_count"] == "1"
    assert values['pilotlight_http_requests_total{route="/ingest",status="400"}'] == "1"
    assert values['pilotlight_http_requests_total{route="other",status="404"}'] == "1"
    assert float(values["process_resident_memory_bytes"]) > 0
    assert "pilotlight_heap_bytes" in values  # Zero under a sanitizer, whose heap is its own.


def test_metrics_have_each_services_cpu_once_and_within_bounds(data):
    with Server("serve", *data) as server:
        for _ in range(2):
            ingest(server.url, 'a"pi', "main 300", headers={"Idempotency-Key": "same"})
        profile = pprof(["cpu/nanoseconds"], [("main", [TICK])])
        jobs = [{"__name__": "process_cpu", "service_name": f"job{n}"} for n in range(1100)]
        series = [(labels, profile, "") for labels in jobs]
        push(server.url, *series)
        lines = request(f"{server.url}/metrics").body.decode().splitlines()
    prefix = "pilotlight_service_cpu_seconds_total{service_name="
    values = dict(line.removeprefix(prefix).rsplit("} ") for line in lines if prefix in line)
    assert float(values[r'"a\"pi"']) == pytest.approx(3)
    assert len(values) == 1001 and '"[other]"' in values


def test_metrics_keep_namespaces_apart(data):
    with Server("serve", *data) as server:
        for namespace, ticks in (("prod", 100), ("staging", 200)):
            ingest(server.url, f"api{{namespace={namespace}}}", f"main {ticks}")
        metrics = request(f"{server.url}/metrics").body.decode()
    found = re.findall(r'cpu_seconds_total{service_name="api",namespace="(\w+)"} (.*)', metrics)
    assert {name: float(seconds) for name, seconds in found} == pytest.approx(
        {"prod": 1, "staging": 2}
    )
