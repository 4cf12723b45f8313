"""Answers do not depend on where a range or a step falls. tests/slow/clickhouse runs these too."""

import random
import time

import pytest

from support.capture import by_label, total
from support.cli import Server, pilotlight, pilotlight_json
from support.wire import CPU, TICK, ingest, query, request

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


def test_a_clock_that_is_ahead_hides_nobodys_last_minutes(url):
    now = int(time.time()) - START
    push_cores(url, "api", 1, now - 600, 660)
    push_cores(url, "early", 3, now + 1800, 10)
    assert pilotlight_json("top", url, "--from", "5m")["cores"] == pytest.approx(1, rel=0.01)


def push_random_fleet(url, chance):
    """Pods with holes, restarts, long profiles and retries. Gives the ticks of each."""
    ticks = {}
    for pod in "abc":
        at = chance.randrange(600)
        while at < 2 * HOUR:
            seconds, count = chance.choice([10, 60, 777, HOUR]), chance.randrange(1, 5000)
            name, stack = f"api{{pod={pod}{at // HOUR}}}", f"main;{chance.choice('fgh')} {count}"
            for _ in range(chance.choice([1, 1, 2])):
                ingest(url, name, stack, from_=START + at, until=START + at + seconds)
            ticks[f"{pod}{at // HOUR}"] = ticks.get(f"{pod}{at // HOUR}", 0) + count
            at += seconds + chance.choice([0, 0, 333])
    return ticks


def answers(url, middle):
    """One stretch's total by the command, the route and Grafana's two calls."""
    window = {"start": START * 1000, "end": (START + middle) * 1000 - 1}
    graph = query(url, "SelectMergeStacktraces", profile_typeID=CPU, **window)["flamegraph"]
    # A point holds the step that ends at it.
    window["start"] += 60_000 - 1
    [series] = query(url, "SelectSeries", profile_typeID=CPU, step=60, **window)["series"]
    return [
        top(url, 0, middle)["total"],
        request(f"{url}/api/v1/tree", from_=START, to=START + middle).json()["total"],
        int(graph["total"]),
        sum(point.get("value", 0) for point in series["points"]),
    ]


@pytest.mark.parametrize("seed", [1, 2])
def test_every_way_to_ask_about_a_random_fleet_agrees(store, seed):
    chance = random.Random(seed)
    middle = 60 * chance.randrange(20, 100)
    with Server("serve", *store) as server:
        url = server.url
        ticks = push_random_fleet(url, chance)
        fresh = answers(url, middle)
        assert len(set(fresh)) == 1, fresh
    with Server("serve", *store) as server:
        url, whole = server.url, sum(ticks.values()) * TICK
        assert answers(url, middle) == fresh
        assert fresh[0] + top(url, middle, 4 * HOUR)["total"] == whole
        assert by_label(url, "pod") == {pod: count * TICK for pod, count in ticks.items()}
        assert total(url, "--where", "pod='a0'") == ticks["a0"] * TICK
        for step in ("13s", "1m", "1h"):
            points = pilotlight_json("history", url, "--step", step)["series"][0]["points"]
            assert sum(point["value"] or 0 for point in points) == whole
