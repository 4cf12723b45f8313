"""The reports as MCP tools. tests/slow/interop has the official client."""

import json

import pytest

from support.capture import record
from support.cli import Server, pilotlight
from support.wire import ingest, request
from support.workloads import SOURCES, build_workload


def message(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": "a", "method": method, "params": params})


def call(name, **arguments):
    return message("tools/call", name=name, arguments=arguments)


def talk(source, *lines, **options):
    replies = pilotlight("mcp", source, input="\n".join(lines), **options).stdout
    return [json.loads(line) for line in replies.splitlines()]


def text_of(reply, is_error=False):
    assert reply["result"]["isError"] == is_error, reply
    return reply["result"]["content"][0]["text"]


@pytest.fixture
def profile(tmp_path):
    path = tmp_path / "wide.folded"
    path.write_text("".join(f"main;function_{n}_{'x' * 80} {n + 1}\n" for n in range(500)))
    return path


def test_every_tool_answers_briefly(profile):
    initialized = json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"})
    hello, listed = talk(
        profile,
        message("initialize", protocolVersion="2025-06-18"),
        initialized,
        message("tools/list"),
    )
    assert (hello["id"], hello["result"]["protocolVersion"]) == ("a", "2025-06-18")
    tools = listed["result"]["tools"]
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools)
    needs = {"annotate": {"function": "main"}, "diff": {"base_where": "{}"}}
    calls = [call(tool["name"], **needs.get(tool["name"], {})) for tool in tools]
    assert all(0 < len(text_of(reply)) < 5000 for reply in talk(profile, *calls))
    few, everything = map(text_of, talk(profile, call("top", n=2), call("top", n=0)))
    assert "95% RANGE" in few and "499 more" in few
    assert "cut short" in everything and len(everything) < 13_000


def test_mistakes_are_explained_and_the_talk_goes_on(profile):
    lines = ["{", "[]", message("resources/list"), call("export"), call("top", service="api")]
    *refused, misspelt, wrong, pong = talk(profile, *lines, call("top", by="x"), message("ping"))
    assert [each["error"]["code"] for each in refused] == [-32700, -32600, -32601, -32602]
    assert "no parameter 'service'" in text_of(misspelt, is_error=True)
    assert "by: " in text_of(wrong, is_error=True)
    assert pong["result"] == {}


def test_source_comes_only_from_below_the_root(tmp_path):
    recording = record(tmp_path, build_workload("stages.c"), 10)
    (inside,) = talk(recording, call("annotate", function="encode"), cwd=SOURCES)
    (outside,) = talk(recording, call("annotate", function="encode"), cwd=tmp_path)
    assert "STAGE(encode" in text_of(inside)
    assert "stages.c" in text_of(outside) and "STAGE(encode" not in text_of(outside)


def test_a_server_answers_under_its_read_rights(tmp_path, monkeypatch):
    monkeypatch.setenv("PILOTLIGHT_TOKEN", "secret")
    token = {"Authorization": "Bearer secret"}
    with Server("serve", "--data", tmp_path / "data") as server:
        ingest(server.url, "api", "main;parse 5", headers=token)
        assert request(f"{server.url}/mcp", call("top")).status == 401
        direct = text_of(request(f"{server.url}/mcp", call("top"), token).json())
        assert "parse" in direct
        assert text_of(talk(server.url, call("top"))[0]) == direct
        assert request(f"{server.url}/mcp", '{"method":"notifications/x"}', token).status == 202
