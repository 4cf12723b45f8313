"""Deploys and findings on a server that is pushed to, whose answers are kept between requests."""

import time

import pytest

from support.cli import Server, pilotlight, pilotlight_json, refusal
from support.wire import ingest, request

HOUR = 3600
START = int(time.time()) - 5 * HOUR
API = ("--where", '{service_name="api"}')


@pytest.fixture
def url(tmp_path):
    with Server("serve", "--data", tmp_path / "data") as server:
        yield server.url


def run(url, service, version, minutes, price=200):
    costs = {"decode": 300, "price": price, "render": 250, "log": 150, "send": 100}
    body = "\n".join(f"main;{function} {ticks}" for function, ticks in costs.items())
    for minute in minutes:
        at = START + 60 * minute
        ingest(url, f"{service}{{version={version}}}", body, from_=at, until=at + 60)


def findings(url, *flags):
    return pilotlight_json("findings", url, *flags)["findings"]


def test_a_rollback_is_the_last_deploy(url):
    run(url, "api", "1.4", range(10))
    run(url, "api", "1.5", range(10, 20), price=300)
    (finding,) = findings(url)
    assert (finding["kind"], finding["function"], finding["ongoing"]) == (
        "regression",
        "price",
        True,
    )
    diff = pilotlight_json("diff", url, "--deploy", *API)
    assert {row["name"]: row["verdict"] for row in diff["rows"]}["price"] == "more"

    run(url, "api", "1.4", range(20, 30))
    deploys = request(f"{url}/api/v1/deploys").json()["deploys"]
    assert [each["name"] for each in deploys] == ["version 1.5", "the rollback to version 1.4"]
    (finding,) = findings(url)
    assert not finding["ongoing"]
    done = pilotlight("diff", url, "--deploy")
    assert "the rollback to version 1.4" in done.stderr
    assert any(line.startswith("less") and "price" in line for line in done.stdout.splitlines())


def test_deploy_says_what_it_needs(url):
    run(url, "api", "1.4", range(2))
    assert "--base-where" in refusal("diff", url, "--deploy")
    run(url, "api", "1.5", range(2, 4))
    run(url, "web", "1", range(2))
    run(url, "web", "2", range(2, 4))
    assert "api, web" in refusal("diff", url, "--deploy", status=2)
    assert "--base" in refusal("diff", url, "--deploy", "--base-from", "1h", *API, status=2)


def test_samples_that_come_late_are_searched(url):
    run(url, "web", "1", (0, 290))
    answer = pilotlight_json("findings", url)
    assert answer["findings"] == []
    assert any(each["services"] == ["web"] for each in answer["unsearched"])
    run(url, "api", "1.4", range(10, 20))
    run(url, "api", "1.5", range(20, 30), price=300)
    assert [each["function"] for each in findings(url)] == ["price"]
    assert findings(url, "--where", '{service_name="web"}') == []
