"""Answers do not depend on where a range or a step falls. tests/slow/clickhouse runs these too."""

import time

import pytest

from support.cli import Server, pilotlight, pilotlight_json
from support.wire import CPU, ingest, query, request

HOUR = 3600
START = int(time.time()) // HOUR * HOUR - 6 * HOUR + 7


@pytest.fixture
def store(tmp_path):
    return ("--data", tmp_path / "data")


@pytest.fixture
def url(store):
    with Server("serve", *store) as server:
        yield server.url


def push_cores(url, name, cores, start, seconds):
    at = START + start
    ingest(url, name, f"main;work {round(cores * seconds * 100)}", from_=at, until=at + seconds)


def top(url, start, end, *flags):
    return pilotlight_json("top", url, "--from", START + start, "--to", START + end, *flags)


def test_pushes_of_an_hour_are_one_rate_in_any_range(url):
    for hour in range(3):
        push_cores(url, "api", 0.75, hour * HOUR, HOUR)
    for start, end in ((HOUR - 300, HOUR + 300), (600, 660), (0, 3 * HOUR)):
        assert top(url, start, end)["cores"] == pytest.approx(0.75)
    points = request(f"{url}/api/v1/history", step="75s").json()["series"][0]["points"]
    assert [point["value"] / point["seconds"] for point in points] == pytest.approx(
        [0.75e9] * len(points)
    )


def test_a_push_a_minute_is_flat_at_grafanas_step(url):
    for minute in range(6):
        push_cores(url, "api", 1, minute * 60, 60)
    window = {"start": (START + 60) * 1000, "end": (START + 300) * 1000}
    [series] = query(url, "SelectSeries", profile_typeID=CPU, step=15, **window)["series"]
    assert [point["value"] for point in series["points"]] == pytest.approx([15e9] * 17)


def test_a_brief_profile_each_hour_says_what_it_observed(url):
    for hour in range(3):
        push_cores(url, "api", 0.86, hour * HOUR, 10)
    answer = pilotlight_json("top", url)
    assert answer["observed_share"] == pytest.approx(30 / (2 * HOUR + 10))
    assert answer["while_observed"] == pytest.approx(0.86)
    assert "0.86 cores" in pilotlight("top", url).stderr
    points = pilotlight_json("history", url, "--step", "30m")["series"][0]["points"]
    assert [point["value"] is None for point in points] == [False, True, False, True, False]


def test_versions_that_ran_for_unequal_times_are_the_same(url):
    for version, start, seconds in ((1, 0, 30), (2, 30, 12)):
        stacks = "".join(f"main;{name} {30 * seconds}\n" for name in "abc")
        at = START + start
        ingest(url, f"api{{version={version}}}", stacks, from_=at, until=at + seconds)
    diff = pilotlight_json("diff", url, "--where", "version='2'", "--base-where", "version='1'")
    assert (diff["base"]["seconds"], diff["new"]["seconds"]) == (30, 12)
    assert diff["overall"]["value"] == pytest.approx(0)
    assert {row["verdict"] for row in diff["rows"]} == {"unclear"}
