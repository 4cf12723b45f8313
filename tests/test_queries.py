"""Reports that run on a server: what commands get from it, and what they cost it."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.cli import Server, pilotlight, refusal
from support.sanitizers import SANITIZERS
from support.wire import ingest, query, request

START = int(time.time()) // 60 * 60 - 600
COMMON = "main;render 300\nmain;send 200\nmain;log 100\nmain;hash 150\n"
V1, V2 = '{version="1"}', '{version="2"}'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A server, and its store, with a service whose second version parses more slowly."""
    data = tmp_path_factory.mktemp("queries") / "data"
    with Server("serve", "--data", data) as server:
        for step in range(12):
            version, at = 1 + step // 6, START + 10 * step
            stacks = f"{COMMON}main;parse {200 * version + step}"
            ingest(server.url, f"api{{version={version}}}", stacks, from_=at, until=at + 10)
        yield server.url, data


def requests_served(url):
    text = request(f"{url}/metrics").body.decode()
    counts = re.findall(r'^pilotlight_\w*requests_total\{[^}]*"/api/[^}]*\} (\d+)', text, re.M)
    return sum(map(int, counts))


@pytest.mark.parametrize("output", [(), ("--json",)])
@pytest.mark.parametrize(
    "command",
    [
        ("top", "--cpu-price", "0.04", "--sort", "total", "-n", "3", "--ignore", "log"),
        ("history", "--by", "label:version"),
        ("history", "--from", "+20s", "--focus", "parse"),
        ("check",),
        ("findings",),
        ("annotate", "parse"),
        ("diff", "--where", V2, "--base-where", V1, "--fail-above", "1%"),
    ],
    ids=lambda command: command[0],
)
def test_a_url_gives_what_its_store_does_in_one_request(served, command, output):
    url, data = served
    before = requests_served(url)
    there = pilotlight(command[0], url, *command[1:], *output, status=None)
    assert requests_served(url) == before + 1
    here = pilotlight(command[0], data, *command[1:], *output, status=None)
    assert here.returncode == there.returncode == (3 if command[0] == "diff" else 0)
    assert there.stdout.replace(url, "SOURCE") == here.stdout.replace(str(data), "SOURCE") != ""
    assert there.stderr == here.stderr


def test_a_server_is_compared_with_another_source(served):
    url, data = served
    sides = ("--where", V2, "--base-where", V1, "--ignore", "log", "--json")
    expected = json.loads(pilotlight("diff", data, *sides).stdout)
    assert [row["name"] for row in expected["rows"] if row["verdict"] == "more"] == ["parse"]
    # Only selections from one source are taken for a service's, whose totals go by the second.
    across = json.loads(pilotlight("diff", url, data, *sides).stdout)
    assert across == expected | {"per_second": False}
    assert "no sample matches" in refusal("diff", url, data, "--where", '{version="3"}')


def test_an_export_from_a_url_keeps_its_notes(served):
    url, data = served
    assert (
        pilotlight("export", url, "-o", "-").stdout == pilotlight("export", data, "-o", "-").stdout
    )
    assert "focus" in pilotlight("export", url, "-o", "-", "--focus", "absent").stderr


def test_view_shows_another_server(served):
    url, _ = served
    with Server("view", url) as view:
        for route in ("top", "tree?inverted=true", "export?format=folded", "top?n=x"):
            ours, theirs = (request(f"{each}/api/v1/{route}") for each in (view.url, url))
            assert (ours.status, ours.body) == (theirs.status, theirs.body)
        assert query(view.url, "LabelValues", name="version")["names"] == ["1", "2"]


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


def test_large_queries_share_one_budget_and_metrics_wait_for_none(tmp_path):
    wide = "".join(f"main;a{n % 97};b{n % 1009};{'leaf' * 20}{n} 1\n" for n in range(200_000))
    with Server("serve", "--data", tmp_path) as server:
        ingest(server.url, "wide", wide)

    def top():
        return request(f"{server.url}/api/v1/top", by="line").json()["row_count"]

    with Server("serve", "--data", tmp_path) as server, ThreadPoolExecutor(6) as clients:
        assert top() > 200_000
        alone = peak_bytes(server.process)
        tops = [clients.submit(top) for _ in range(6)]
        time.sleep(0.2)
        assert request(f"{server.url}/metrics").status == 200
        assert sum(each.done() for each in tops) < 3
        assert all(each.result() > 200_000 for each in tops)
        # Those that wait for their turn hold a little, and sanitizers keep what is freed.
        assert SANITIZERS or peak_bytes(server.process) < alone + (100 << 20)
