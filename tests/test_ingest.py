"""What a push counts for. tests/slow/clickhouse runs these on ClickHouse too."""

import gzip
import json
import time

import pytest

from support.capture import by_label, folded, total
from support.cli import ROOT, Server, pilotlight, pilotlight_json
from support.otlp import export, otlp
from support.wire import TICK, cpu_pprof, form, ingest, message, pprof, push, query

NOW = int(time.time())
START = NOW // 60 * 60 - 1800
YEAR = 365 * 86400
SAMPLES = ROOT / "src/formats/testing/samples"


@pytest.fixture
def store(tmp_path):
    return ("--data", tmp_path / "data")


@pytest.fixture
def server(store):
    with Server("serve", *store) as running:
        yield running


@pytest.fixture
def url(server):
    return server.url


def between(url, kind, start, end):
    return total(url, "-t", kind, "--from", START + start, "--to", START + end)


def cpu(service, at, ticks=1):
    samples = [("main", [ticks * TICK])]
    return {"resource": {"service.name": service}, "at": at, "seconds": 10, "samples": samples}


def goroutines(pod, at, count=100):
    """A series as Alloy pushes it: no id, and no duration."""
    profile = pprof(["goroutine/count"], [("main", [count])], ("goroutine", "count"), START + at)
    return ({"__name__": "goroutine", "service_name": "api", "pod": str(pod)}, profile, "")


def test_a_bad_clock_costs_only_its_own_resource(server, url):
    clocks = {"a": NOW, "old": NOW - YEAR, "b": NOW - 5, "ahead": NOW + YEAR, "c": NOW}
    body = otlp(*(cpu(service, at) for service, at in clocks.items()))
    for _ in range(2):
        answer = export(url, body)
        assert message((1, 2)) in answer[:5] and b"refused 2 of 5" in answer
    assert by_label(url, "service_name") == {"a": TICK, "b": TICK, "c": TICK}
    assert "refused 2 of 5" in server.log()
    assert b"retention" in export(url, otlp(cpu("old", NOW - YEAR)), status=400)


def test_a_bad_profile_costs_only_itself_in_a_push(url):
    def series(service, profile):
        return ({"__name__": "process_cpu", "service_name": service}, profile, "")

    answer = push(
        url,
        series("ahead", cpu_pprof({"main": 1}, at=NOW + YEAR)),
        series("junk", b"\xff junk"),
        series("good", cpu_pprof({"main": 1}, at=NOW)),
        status=400,
    )
    assert "refused 2 of 3" in answer.json()["message"]
    assert by_label(url, "service_name") == {"good": TICK}


def test_a_label_that_we_set_ourselves_is_kept_under_another_name(url):
    ingest(url, "a{source=kafka}", "main 1")
    ingest(url, "b", cpu_pprof({"main": 2}, {"source": "disk"}), format="pprof")
    export(url, otlp(cpu("c", NOW) | {"resource": {"source": "queue"}}))
    ingest(url, "d{source=inner,exported_source=outer}", "main 3")
    assert by_label(url, "source") == {"push": 7 * TICK}
    kept = {"kafka": TICK, "disk": 2 * TICK, "queue": TICK, "outer": 3 * TICK}
    assert by_label(url, "exported_source") == kept
    assert total(url, "--where", '{exported_exported_source="inner"}') == 3 * TICK


def test_live_objects_are_stored(url):
    """async-profiler's recording of a program that keeps a list of 20 arrays of 1 MiB."""
    recording = bytearray(gzip.decompress((SAMPLES / "live.jfr.gz").read_bytes()))
    for host in "ab":
        recording[32:40] = (START * 10**9).to_bytes(8, "big")
        ingest(url, f"api{{host={host}}}", bytes(recording), format="jfr")
    assert total(url, "-t", "live") == 2 * 21
    assert total(url, "-t", "live_bytes") == 2 * (20 * (2**20 + 16) + 104)
    assert not any("discard" in stack for stack in folded(url, "-t", "live"))
    ids = {entry["ID"] for entry in query(url, "ProfileTypes")["profileTypes"]}
    assert "memory:live:count:objects:count" in ids


def test_what_is_left_out_is_said(url):
    body, headers = form(data=cpu_pprof({"main": 1}))
    assert "'data'" in ingest(url, "api", body, status=422, headers=headers).json()["message"]
    recording = bytearray(gzip.decompress((SAMPLES / "live.jfr.gz").read_bytes()))
    recording[32:40] = (START * 10**9).to_bytes(8, "big")
    recording = bytes(recording).replace(b"profiler.LiveObject", b"profiler.OtherEvent")
    assert "profiler.OtherEvent" in ingest(url, "api", recording, format="jfr").json()["warning"]


def test_a_retry_counts_once_and_an_equal_profile_of_another_time_again(url):
    for at in (START, START, START + 10):
        profile = cpu_pprof({"main": 1}, at=at, seconds=10)
        push(url, ({"__name__": "process_cpu", "service_name": "alloy"}, profile, ""))
        export(url, otlp(cpu("collector", at)))
        ingest(url, "text", "main 1", from_=at)
        ingest(url, "undated", "main 1")
        ingest(url, "keyed", "main 1", headers={"Idempotency-Key": str(at)})
        # The Java SDK draws a new boundary for each attempt.
        body, headers = form(profile=profile)
        boundary = f"edge{time.monotonic_ns()}"
        headers["Content-Type"] = headers["Content-Type"].replace("edge", boundary)
        ingest(url, "sdk", body.replace(b"--edge", b"--" + boundary.encode()), headers=headers)
    twice = {service: 2 * TICK for service in ("alloy", "collector", "text", "keyed", "sdk")}
    assert by_label(url, "service_name") == twice | {"undated": 3 * TICK}


def test_negative_deltas_are_left_out(server, url):
    types = ["alloc_space/bytes", "inuse_space/bytes"]
    for at, allocated in ((0, 5000), (15, -90_000), (30, 7000)):
        profile = pprof(types, [("main", [allocated, 300])], ("space", "bytes"), START + at, 15)
        push(url, ({"__name__": "memory", "__delta__": "false"}, profile, ""))
    assert total(url, "-t", "alloc_space") == 12_000
    assert between(url, "inuse_space", 15, 30) == 300
    assert "negative" in server.log()


@pytest.mark.parametrize("interval", [5, 15, 60])
def test_scraped_gauges_hold_until_the_next_scrape(url, interval):
    for scrape in range(6):
        late = (0, 0.3, -0.2)[scrape % 3]
        # One pod misses a scrape.
        pods = [pod for pod in range(15) if (pod, scrape) != (3, 3)]
        push(url, *(goroutines(pod, interval * (scrape + pod / 15) + late) for pod in pods))
    assert between(url, "goroutine", interval, 5 * interval) == 1500


def test_a_scraped_gauge_changes_at_its_scrape_and_ends_with_its_sender(url):
    for at in range(0, 300, 15):
        push(url, goroutines("steady", at, 10))
        if at < 60 or at >= 240:
            push(url, goroutines("other", at, 100 if at < 45 else 200))
    spans = ((0, 45), (45, 60), (120, 240), (240, 300))
    assert [between(url, "goroutine", *span) for span in spans] == [110, 210, 10, 210]


@pytest.mark.parametrize("name", ["goroutineleak", "sessions"])
def test_a_type_that_its_sdk_averages_is_a_gauge(url, name):
    config = json.dumps({name: {"units": "goroutines", "aggregation": "average"}}).encode()
    for at in range(START, START + 60, 15):
        profile = pprof([f"{name}/count"], [("main", [5])], (name, "count"), at)
        body, headers = form(profile=profile, sample_type_config=config)
        ingest(url, "api", body, headers=headers, from_=at - 15, until=at)
    assert total(url, "-t", name) == 5


def test_a_gauge_is_taken_where_its_name_is_stored_as_a_sum(url):
    for at, aggregation in ((0, "sum"), (15, "average"), (30, "average")):
        profile = pprof(["sessions/count"], [("main", [5])], at=START + at, seconds=15)
        ingest(url, "api", profile, format="pprof", aggregationType=aggregation)
    assert (total(url, "-t", "sessions"), total(url, "-t", "sessions_gauge")) == (5, 5)


@pytest.mark.parametrize("seconds", [10, 0])
def test_otlp_gauges_of_several_processes_add_up(url, seconds):
    def heap(pid, at):
        samples = [("main", [1000], [at + pid]), ("cache", [500], [at + pid + 0.002])]
        profile = {"resource": {"service.name": "api", "process.pid": str(pid)}, "at": at}
        return profile | {"type": "inuse_space/bytes", "seconds": seconds, "samples": samples}

    for at in range(START, START + 40, 10):
        export(url, otlp(*(heap(pid, at) for pid in (1, 2, 3))))
    assert between(url, "inuse_space", 10, 40) == 3 * 1500


def test_successive_values_of_an_otlp_gauge_are_averaged(url):
    def heap(pid):
        samples = [("main", [1000, 3000], [START + pid / 1000, START + 5])]
        profile = {"resource": {"process.pid": str(pid)}, "at": START, "seconds": 10}
        return profile | {"type": "inuse_space/bytes", "samples": samples}

    export(url, otlp(heap(1), heap(2)))
    assert [between(url, "inuse_space", 0, end) for end in (5, 10)] == [2000, 4000]


def assert_same_intervals_after_a_round_trip(url, file):
    def bounds(source):
        rows = pilotlight_json("top", source)["rows"]
        return {row["name"]: (row["self_share"]["low"], row["self_share"]["high"]) for row in rows}

    pilotlight("export", url, "-o", file)
    before, after = bounds(url), bounds(file)
    for name, (low, high) in before.items():
        assert low - 0.01 < after[name][0] <= low + 1e-9
        assert high + 0.01 > after[name][1] >= high - 1e-9


@pytest.mark.parametrize("name", ["out.pb.gz", "out.otlp.pb"])
def test_an_export_keeps_the_intervals_of_unequal_samples(url, tmp_path, name):
    waits = {"rare": [1000] * 50 + [200_000], "steady": [5000] * 50}
    samples = [(function, values, [START] * len(values)) for function, values in waits.items()]
    profile = {"resource": {}, "type": "delay/nanoseconds", "at": START, "samples": samples}
    export(url, otlp(profile))
    assert_same_intervals_after_a_round_trip(url, tmp_path / name)


@pytest.mark.parametrize("name", ["out.pb.gz", "out.otlp.pb"])
def test_an_export_keeps_the_intervals_of_bursts(url, tmp_path, name):
    for minute in range(12):
        burst = 900 if minute in (2, 3, 9) else 10
        at = START + 60 * minute
        ingest(url, "api", f"steady 500\nbursty {burst}", from_=at, until=at + 60)
    assert_same_intervals_after_a_round_trip(url, tmp_path / name)
