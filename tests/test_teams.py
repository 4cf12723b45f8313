"""Limited tokens and tenants see nothing of each other, and tokens change without a restart."""

import json
import re
import shutil
import ssl
import time
import urllib.error

import pytest

from support.cli import Server, pilotlight, refusal, wait_for
from support.wire import CPU, TICK, ingest, pprof, request, self_signed_certificate

TEAMS = """
# Two teams, and two with tenants of their own.
ours read,write {namespace="shop"}
theirs read,write {namespace="rival"}
viewer read {namespace="shop"}
bound read,write {pilotlight_tenant="one"}
default read,write {pilotlight_tenant="anonymous"}
"""
METHODS = """ProfileTypes LabelNames LabelValues Series GetProfileStats SelectMergeStacktraces
    SelectMergeSpanProfile SelectMergeProfile Diff SelectSeries SelectHeatmap""".split()


def signed(token, tenant=None):
    return {"Authorization": f"Bearer {token}"} | ({"X-Scope-OrgID": tenant} if tenant else {})


@pytest.fixture
def server(tmp_path):
    (tmp_path / "teams").write_text(TEAMS)
    (tmp_path / "token").write_text("all")
    flags = ["--team-tokens-file", tmp_path / "teams", "--token-file", tmp_path / "token"]
    with Server("serve", "--data", tmp_path / "data", "--multi-tenant", *flags) as server:
        yield server


def send(url, word, headers):
    now = int(time.time())
    times = {"from_": now - 20, "until": now - 10, "headers": headers}
    ingest(url, f"{word}-api{{{word}_key={word}_value}}", f"main;{word}_work 7", **times)
    own_type = pprof([f"{word}_type/count"], [(f"{word}_other", [1])], ("a", "count"), now - 20, 10)
    ingest(url, f"{word}-api", own_type, format="pprof", **times)


def walk(url, headers):
    """Each reading route's answer."""
    now = int(time.time())
    reports = re.findall(r"/api/v1/(\w+)", pilotlight("generate", "markdown").stdout)
    assert {"top", "labels", "findings", "export", "catalog"} <= set(reports)
    wanted = {"function": "work", "format": "folded", "base_where": "{}", "snapshot": "same"}
    for name in sorted(set(reports) - {"files"}):
        for more in ({}, {"type": "none"}, {"where": '{service_name="no"}'}, {"by": "label:host"}):
            yield request(f"{url}/api/v1/{name}", None, headers, **wanted, **more)
        call = {"id": 1, "method": "tools/call", "params": {"name": name}}
        yield request(f"{url}/mcp", json.dumps(call), headers)
    times = {"start": (now - 600) * 1000, "end": now * 1000}
    side = {"profileTypeID": CPU, "labelSelector": "{}", **times}
    fields = side | {"name": "service_name", "step": 10, "left": side, "right": side}
    for method in METHODS:
        path = f"{url}/querier.v1.QuerierService/{method}"
        body = json.dumps(fields | {"groupBy": ["service_name"]})
        yield request(path, body, headers | {"Content-Type": "application/json"})
    sides = {f"{side}Query": f"{CPU}{{}}" for side in ("left", "right")}
    for route in ("render", "render-diff"):
        yield request(f"{url}/pyroscope/{route}", None, headers, query=f"{CPU}{{}}", **sides)
    yield request(f"{url}/metrics", None, headers)


@pytest.mark.parametrize(
    "ours, theirs",
    [
        (signed("ours"), signed("theirs")),
        (signed("all", "one"), signed("all", "two")),
        (signed("bound"), signed("all")),
    ],
    ids=["teams", "tenants", "bound"],
)
def test_no_route_shows_anything_of_another(server, ours, theirs):
    send(server.url, "rival", theirs)
    send(server.url, "shop", ours)
    of_theirs, of_ours = list(walk(server.url, theirs)), list(walk(server.url, ours))
    for word in (b"rival-api", b"rival_key", b"rival_work", b"rival_type"):
        assert any(word in answer.body for answer in of_theirs), word
    assert [answer.body[:300] for answer in of_ours if b"rival" in answer.body] == []
    assert sum(b"shop_work" in answer.body for answer in of_ours) > 10
    assert all(answer.status < 500 for answer in of_ours)


def total(server, headers):
    return request(f"{server.url}/api/v1/top", None, headers).json()["total"]


def test_writing_is_limited_too(server):
    ingest(server.url, "api{namespace=rival}", "main 1", 403, headers=signed("ours"))
    ingest(server.url, "api", "main 1", 403, headers=signed("viewer"))
    ingest(server.url, "api", "main 1", 403, headers=signed("ours", "two"))
    ingest(server.url, "api", "main 1", 403, headers=signed("bound", "two"))
    ingest(server.url, "api", "main 1", 400, headers=signed("all", "a|b"))
    ingest(server.url, "api", "main 1", 401)
    # Neither a label nor another's key reaches into a tenant.
    for tenant in ("one", "two", "two", None):
        headers = signed("all", tenant) | {"Idempotency-Key": "same"}
        ingest(server.url, "api{pilotlight_tenant=one}", "main 3", headers=headers)
    assert [total(server, signed("all", each)) for each in ("one", "two", None)] == [3 * TICK] * 3
    assert total(server, signed("viewer")) == 0


def test_two_teams_may_send_under_one_key(server):
    for team in ("ours", "theirs", "theirs"):
        ingest(server.url, "api", "main 3", headers=signed(team) | {"Idempotency-Key": "same"})
    assert [total(server, signed(team)) for team in ("ours", "theirs")] == [3 * TICK] * 2


def test_the_tenant_anonymous_has_what_came_without_one(server):
    ingest(server.url, "api", "main 1", headers=signed("all"))
    ingest(server.url, "api", "main 2", headers=signed("default"))
    ingest(server.url, "api", "main 4", headers=signed("default", "anonymous"))
    ingest(server.url, "api", "main 8", headers=signed("bound"))
    ingest(server.url, "api", "main 1", 403, headers=signed("default", "one"))
    for token in ("default", "all"):
        assert [total(server, signed(token, each)) for each in (None, "anonymous")] == [
            7 * TICK
        ] * 2


def test_tokens_change_without_a_restart(server, tmp_path):
    def status(token):
        return request(f"{server.url}/api/v1/catalog", None, signed(token)).status

    (tmp_path / "teams").write_text("fresh read {a=")
    wait_for(lambda: "keeping the old tokens" in server.log())
    assert (status("ours"), status("fresh")) == (200, 401)
    (tmp_path / "teams").write_text('\ufefffresh\tread {a="b"}\r\n')
    wait_for(lambda: status("fresh") == 200)
    assert status("ours") == 401 and "fresh" not in server.log()


def test_a_certificate_changes_without_a_restart(tmp_path):
    (tmp_path / "new").mkdir()
    old, new = self_signed_certificate(tmp_path), self_signed_certificate(tmp_path / "new")
    with Server("serve", "--data", tmp_path / "d", "--tls-cert", old[0], "--tls-key", old[1]) as it:

        def has_new():
            try:
                return request(f"{it.url}/healthz", tls=ssl.create_default_context(cafile=new[0]))
            except urllib.error.URLError:
                return None

        assert not has_new()
        for source, target in zip(new, old):
            shutil.copyfile(source, target)
        wait_for(has_new)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("s3cret", "line 1"),
        ("# Teams\rs3cret", "line 2"),
        ('s3cret read {pid="1"}', "pid"),
        ('s3cret read {team!="a"}', "lack their labels"),
        ("s3cret read {}\n" * 2, "line 2"),
    ],
)
def test_a_bad_file_of_tokens_is_refused_without_showing_one(tmp_path, text, cause):
    (tmp_path / "teams").write_text(text)
    flags = ["--data", tmp_path / "data", "--team-tokens-file", tmp_path / "teams"]
    said = refusal("serve", *flags, status=None)
    assert cause in said and "s3cret" not in said
