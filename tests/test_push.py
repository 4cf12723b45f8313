"""What Pyroscope's clients send, and what becomes of it."""

import base64
import gzip
import json
import time

import pytest

from support.capture import by_label, folded, total
from support.cli import Server, pilotlight, pilotlight_json
from support.wire import CPU, TICK, cpu_pprof, form, ingest, message, pprof, push, query, request

NOW = int(time.time())
CONTENTION = ["contentions/count", "delay/nanoseconds"]


@pytest.fixture
def url(tmp_path):
    with Server("serve", "--data", tmp_path / "data") as server:
        yield server.url


def type_ids(url):
    return {entry["ID"] for entry in query(url, "ProfileTypes").get("profileTypes", [])}


def flame_total(url, type_id):
    return int(query(url, "SelectMergeStacktraces", profileTypeID=type_id)["flamegraph"]["total"])


def test_folded_text_becomes_cpu_time_with_true_counts(url):
    ingest(url, "my.service{env = prod, service_git_ref=abc}", "main;a b 3\r\n", sampleRate=50)
    ingest(url, "my.service.cpu", "main;c\nmain;c\n", format="lines")
    assert folded(url) == {"main;a b": 6 * TICK, "main;c": 2 * TICK}
    assert pilotlight_json("top", url)["samples"] == 5
    assert by_label(url, "service_name") == {"my.service": 8 * TICK}
    assert total(url, "--where", '{env="prod", revision="abc", source="push"}') == 6 * TICK


def test_the_end_of_a_name_picks_the_type(url):
    for second in (0, 10):
        for host in "ab":
            window = {"from_": NOW - 60 + second, "until": NOW - 50 + second}
            ingest(url, f"api.inuse_space{{host={host}}}", "main 1000", **window)
            ingest(url, f"api.alloc_space{{host={host}}}", "main 1000", **window)
    assert total(url, "-t", "alloc_space") == 4000
    assert total(url, "-t", "inuse_space") == 2000
    assert type_ids(url) == {"memory:inuse_space:bytes::", "memory:alloc_space:bytes::"}


@pytest.mark.parametrize("zeros", ["", "000", "000000", "000000000"])
def test_backfill_lands_at_its_time(url, zeros):
    then = NOW - 40 * 86400
    ingest(url, "api", "main 1", from_=f"{then}{zeros}")
    assert total(url, "--from", then - 120, "--to", then + 120) == TICK


def test_pprof_comes_raw_or_in_a_form(url):
    profile = cpu_pprof({"main;hot": 5}, at=NOW - 3600, seconds=10)
    ingest(url, "api", profile, format="pprof")
    body, headers = form(profile=gzip.compress(profile))
    ingest(url, "api", body, headers=headers)
    ingest(url, "api", form(profile=b"")[0], headers=headers)
    assert folded(url, "--to", "50m") == {"main;hot": 10 * TICK}
    assert type_ids(url) == {CPU, "process_cpu:samples:count:cpu:nanoseconds"}
    assert flame_total(url, "process_cpu:samples:count:cpu:nanoseconds") == 10


def test_speedscope_is_cpu_time_in_its_own_unit(url):
    profile = {"type": "sampled", "name": "main", "unit": "milliseconds", "startValue": 0}
    profile |= {"endValue": 3, "samples": [[0], [0, 1]], "weights": [0.5, 2.5]}
    file = {"shared": {"frames": [{"name": "main"}, {"name": "hot"}]}, "profiles": [profile]}
    ingest(url, "api", json.dumps(file), format="speedscope")
    assert folded(url, "-t", "cpu") == {"main": 500_000, "main;hot": 2_500_000}


def test_otlp_is_answered_in_its_own_words(url):
    path = f"{url}/v1development/profiles"
    headers = {"Content-Type": "application/x-protobuf"}
    ingest(url, "api", "main;hot 3")
    exported = pilotlight("export", url, "--format", "otlp", "-o", "-", text=False).stdout
    assert request(path, exported, headers)[::2] == (200, b"")
    assert by_label(url, "service_name") == {"api": 6 * TICK}
    refused = request(path, exported[:-20], headers)
    assert refused.status == 400 and refused.body.startswith(message((1, 3)))
    assert request(path, "{", {"Content-Type": "application/json"}).json()["code"] == 3


def test_block_and_mutex_profiles_stay_apart(url):
    for kind, delay in (("block", 700), ("mutex", 50)):
        config = {"contentions": {"display-name": f"{kind}_count", "units": "lock_samples"}}
        config["delay"] = {"display-name": f"{kind}_duration"}
        profile = pprof(CONTENTION, [("main;wait", [1, delay])], ("contentions", "count"))
        body, headers = form(profile=profile, sample_type_config=json.dumps(config).encode())
        ingest(url, "api", body, headers=headers)
    assert flame_total(url, "block:delay:nanoseconds:contentions:count") == 700
    assert flame_total(url, "mutex:delay:nanoseconds:contentions:count") == 50
    assert (total(url, "-t", "block_delay"), total(url, "-t", "delay")) == (700, 50)


def test_any_pushed_id_comes_back_and_none_spoils_ours(url):
    odd = pprof(["cpu/count"], [("main", [4])], ("", ""))
    custom = pprof(["weight/grams"], [("main", [9])], ("step", "count"))
    push(url, ({"__name__": "odd"}, odd, ""), ({"__name__": "scale"}, custom, ""))
    ingest(url, "api", "main 1")
    assert flame_total(url, "odd:cpu:count::") == 4
    assert flame_total(url, "scale:weight:grams:step:count") == 9
    assert {"odd:cpu:count::", "scale:weight:grams:step:count"} < type_ids(url)
    assert total(url) == TICK


def test_a_push_is_stored_whole_and_once(url):
    labels = {"__name__": "process_cpu", "service_name": "api", "source": "capture"}
    good = (labels, gzip.compress(cpu_pprof({"main": 2}, at=NOW)), "id-1")
    assert (
        push(url, good, (labels, b"\xff junk", "id-2"), status=400).json()["code"]
        == "invalid_argument"
    )
    assert "__name__" in push(url, ({}, good[1], ""), status=400).json()["message"]
    push(url, good)
    push(url, good)
    assert by_label(url, "source") == {"push": 2 * TICK}


def test_labels_of_the_request_replace_those_in_the_profile(url):
    ingest(url, "old{env=test,zone=a}", "main 1")
    profile = pilotlight("export", url, "--format", "pprof", "-o", "-", text=False).stdout
    ingest(url, "api{env=prod}", profile, format="pprof")
    push(url, ({"__name__": "process_cpu", "service_name": "job", "env": "prod"}, profile, ""))
    moved = by_label(url, "service_name", "--where", '{env="prod", zone="a"}')
    assert moved == {"api": TICK, "job": TICK}
    push(url, ({"__name__": "process_cpu"}, profile, ""))
    assert total(url, "--where", '{service_name="old", env="test"}') == 2 * TICK


def test_push_takes_json(url):
    series = {
        "labels": [{"name": "__name__", "value": "process_cpu"}],
        "samples": [{"rawProfile": base64.b64encode(cpu_pprof({"main": 2})).decode()}],
    }
    headers = {"Content-Type": "application/json"}
    answer = request(f"{url}/push.v1.PusherService/Push", json.dumps({"series": [series]}), headers)
    assert (answer.status, answer.json()) == (200, {})
    assert by_label(url, "service_name") == {"unknown_service": 2 * TICK}


def test_an_idempotency_key_makes_retries_safe(url):
    for key in "aab":
        ingest(url, "api", "main 1", headers={"Idempotency-Key": key})
    assert total(url) == 2 * TICK


def test_a_bad_line_costs_only_itself_and_is_reported(url):
    assert "line 2" in ingest(url, "api", "a 1\nb c\na 2\n").json()["warning"]
    assert total(url) == 3 * TICK


def test_refusals_name_their_cause(url):
    many_labels = ",".join(f"k{n}=v" for n in range(300))
    bomb = gzip.compress(bytes(1 << 20)) * 300
    for name, body, options, status, words in [
        ("", "a 1", {}, 400, "name"),
        ("api{open", "a 1", {}, 400, "name"),
        ("api", "a 1", {"from_": "yesterday"}, 400, "not a time"),
        ("api", "a 1", {"from_": "now-1y"}, 400, "retention"),
        ("api", "a 1", {"format": "trie"}, 422, "trie"),
        ("api", cpu_pprof({"a": 1})[:-9], {"format": "pprof"}, 422, "truncated"),
        ("api", b"--edge\r\n", {"headers": form()[1]}, 422, "cut short"),
        (f"api{{{many_labels}}}", "a 1", {}, 413, "256"),
        ("api", "f;" * 70_000 + "f 1", {}, 413, "65,536"),
        ("api", bomb, {"format": "pprof"}, 413, "256 MiB"),
        ("api", bomb, {"headers": {"Content-Encoding": "gzip"}}, 413, "256 MiB"),
        ("api", bytes(65 << 20), {}, 413, "64"),
    ]:
        assert words in ingest(url, name, body, status, **options).json()["message"]
    assert type_ids(url) == set()


def test_a_large_push_is_taken(url):
    ingest(url, "api", "".join(f"main;{'x' * 200}{n} 1\n" for n in range(50_000)))
    assert flame_total(url, CPU) == 50_000 * TICK
