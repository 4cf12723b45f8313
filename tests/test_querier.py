"""What Grafana's data source and Profiles Drilldown ask, and /pyroscope/render."""

import time

import pytest

from support.capture import folded
from support.cli import Server
from support.wire import CPU, TICK, cpu_pprof, ingest, message, query, request

START = (int(time.time()) - 7200) // 600 * 600 + 7
TICKS = "process_cpu:samples:count:cpu:nanoseconds"
WINDOW = {"start": START * 1000, "end": str((START + 100) * 1000)}
API = {"profile_typeID": TICKS, "labelSelector": '{service_name="api", }', **WINDOW}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with Server("serve", "--data", tmp_path_factory.mktemp("querier") / "data") as server:
        ingest(server.url, "api{env=prod}", "main 1\nmain;a 3\nmain;b 2", from_=START + 10)
        ingest(server.url, "api{env=test}", "main;b;c 4", from_=START + 11)
        ingest(server.url, "api.alloc_space{env=prod}", "main;a 512", from_=START + 10)
        for span, ticks in (("00000000000000aa", 5), ("00000000000000bb", 15)):
            labels = {"span_id": span, "trace_id": span * 2}
            profile = cpu_pprof(
                {f"main;span_{span[-2:]}": ticks}, labels, at=START + 30, seconds=10
            )
            ingest(server.url, "traced", profile, format="pprof")
        yield server.url


def levels(graph):
    return [[int(value) for value in level["values"]] for level in graph["levels"]]


def as_dict(pairs):
    return {pair["name"]: pair["value"] for pair in pairs}


def points(series):
    return {int(p["timestamp"]) // 1000 - START: p["value"] for p in series["points"]}


def test_the_health_check_succeeds_on_an_empty_range(url):
    assert query(url, "ProfileTypes", start=1000, end=4000) == {}
    stats = query(url, "GetProfileStats")
    assert stats["dataIngested"] and int(stats["oldestProfileTime"]) == (START + 10) * 1000


def test_labels(url):
    assert {"env", "service_name", "__profile_type__"} < set(query(url, "LabelNames")["names"])
    assert query(url, "LabelValues", name="env", **WINDOW)["names"] == ["prod", "test"]
    memory = ['{__name__="memory"}']
    assert query(url, "LabelValues", name="env", matchers=memory)["names"] == ["prod"]
    found = query(url, "Series", labelNames=["service_name", "__profile_type__"], **WINDOW)
    assert {tuple(as_dict(s["labels"]).values()) for s in found["labelsSet"]} == {
        *((type_id, service) for type_id in (CPU, TICKS) for service in ("api", "traced")),
        ("memory:alloc_space:bytes::", "api"),
    }
    [whole] = query(url, "Series", matchers=memory)["labelsSet"]
    assert as_dict(whole["labels"]).items() > {"env": "prod", "__unit__": "bytes"}.items()


def test_flame_graph_levels_are_exact(url):
    graph = query(url, "SelectMergeStacktraces", **API)["flamegraph"]
    assert graph["names"] == ["total", "main", "a", "b", "c"]
    assert levels(graph) == [[0, 10, 0, 0], [0, 10, 1, 1], [1, 3, 3, 2, 0, 6, 2, 3], [6, 4, 4, 4]]
    assert (graph["total"], graph["maxSelf"]) == ("10", "4")


def test_what_is_cut_is_summed_as_other(url):
    graph = query(url, "SelectMergeStacktraces", maxNodes=3, **API)["flamegraph"]
    assert "other" in graph["names"] and "c" not in graph["names"]
    assert sum(sum(level[2::4]) for level in levels(graph)) == 10


def test_stacks_can_be_selected_by_span_trace_and_call_site(url):
    everything = {"profileTypeID": CPU, **WINDOW}
    for method, selection, leaf in [
        ("SelectMergeSpanProfile", {"spanSelector": ["00000000000000aa"]}, ["span_aa"]),
        ("SelectMergeStacktraces", {"traceIdSelector": ["00000000000000bb" * 2]}, ["span_bb"]),
        (
            "SelectMergeStacktraces",
            {"stackTraceSelector": {"callSite": [{"name": "main"}, {"name": "b"}]}},
            ["b", "c"],
        ),
    ]:
        graph = query(url, method, **everything, **selection)["flamegraph"]
        assert graph["names"] == ["total", "main", *leaf]
    assert folded(url, "--where", '{span_id="00000000000000aa"}') == {"main;span_aa": 5 * TICK}


def test_a_point_holds_the_step_that_ends_at_it(url):
    # Six ticks are spread from second 10 to 20, and four from 11 to 21.
    [series] = query(url, "SelectSeries", step=5, **{**API, "profile_typeID": CPU})["series"]
    ticks = {second: value / TICK for second, value in points(series).items()}
    assert ticks == pytest.approx({10: 0, 15: 3 + 1.6, 20: 3 + 2, 25: 0.4}, abs=0.001)
    [series] = query(url, "SelectSeries", step=50, aggregation=1, **API)["series"]
    assert points(series) == {50: 5}
    [series] = query(url, "SelectSeries", step=10.0, groupBy=["env"], limit="1", **API)["series"]
    assert as_dict(series["labels"]) == {"env": "prod"}
    [series] = query(url, "SelectSeries", step=600, **{**API, "start": (START - 86400) * 1000})[
        "series"
    ]
    assert sum(points(series).values()) == 10


def test_spans_are_offered_as_exemplars_and_as_a_heatmap(url):
    traced = {**API, "labelSelector": '{service_name="traced"}', "step": 60}
    [series] = query(url, "SelectSeries", exemplarType="EXEMPLAR_TYPE_SPAN", **traced)["series"]
    assert series["points"][0]["exemplars"][0]["spanId"] == "00000000000000bb"
    [series] = query(url, "SelectHeatmap", queryType="HEATMAP_QUERY_TYPE_SPAN", **traced)["series"]
    [slot] = series["slots"]
    assert [low for low, count in zip(slot["yMin"], slot["counts"]) if count] == [5, 15]


def test_diff_has_both_sides(url):
    left, right = ({**API, "labelSelector": f'{{env="{env}"}}'} for env in ("prod", "test"))
    graph = query(url, "Diff", left=left, right=right)["flamegraph"]
    assert (graph["leftTicks"], graph["rightTicks"], graph["total"]) == ("6", "4", "10")
    assert levels(graph)[2:] == [[1, 3, 3, 0, 0, 0, 2, 0, 2, 2, 0, 4, 0, 3], [6, 0, 0, 0, 4, 4, 4]]


def test_merged_profiles_are_pprof_in_both_codecs(url, tmp_path):
    body = message((1, CPU), (2, '{env="test"}'), (3, WINDOW["start"]), (4, int(WINDOW["end"])))
    path = f"{url}/querier.v1.QuerierService/SelectMergeProfile"
    answer = request(path, body, {"Content-Type": "application/proto"})
    assert answer.headers["Content-Type"] == "application/proto"
    (tmp_path / "merged.pb").write_bytes(answer.body)
    assert folded(tmp_path / "merged.pb") == {"main;b;c": 4 * TICK}

    pgo = {"goPgo": {"keepLocations": 1, "aggregateCallees": True}}
    profile = query(url, "SelectMergeProfile", stackTraceSelector=pgo, **API)
    assert sorted(sample["value"] for sample in profile["sample"]) == [["1"], ["2"], ["3"], ["4"]]
    assert {len(sample["locationId"]) for sample in profile["sample"]} == {1}


def test_what_was_not_collected_is_empty_and_bad_requests_are_errors(url):
    absent = {**API, "profile_typeID": "memory:inuse_space:bytes:space:bytes"}
    assert query(url, "SelectMergeStacktraces", **absent)["flamegraph"]["total"] == "0"
    assert query(url, "SelectSeries", step=15, **absent) == {}
    assert "sample" not in query(url, "SelectMergeProfile", **absent)
    for bad in ({"profile_typeID": "cpu"}, {"labelSelector": "{a="}, {"start": [1]}, {"step": 0}):
        error = query(url, "SelectSeries", 400, **{**API, "step": 15, **bad})
        assert error["code"] == "invalid_argument"
    assert query(url, "Unheard", 404)["code"] == "unimplemented"


def test_render(url):
    window = {"from_": START, "until": "now"}
    page = request(
        f"{url}/pyroscope/render", query=CPU + '{service_name="api"}', groupBy="env", **window
    ).json()
    assert page["flamebearer"]["numTicks"] == sum(page["timeline"]["samples"]) == 10 * TICK
    assert sum(page["groups"]["test"]["samples"]) == 4 * TICK
    assert page["metadata"]["sampleRate"] == 10**9

    sides = {"leftQuery": TICKS + '{env="prod"}', "rightQuery": TICKS + '{env="test"}'}
    page = request(
        f"{url}/pyroscope/render-diff", leftFrom=START, rightFrom="now-1d", **sides
    ).json()
    assert (page["leftTicks"], page["rightTicks"], page["metadata"]["format"]) == (6, 4, "double")
