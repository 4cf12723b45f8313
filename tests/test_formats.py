"""Files in and out through the binary, checked by the tools that they come from and go to."""

import gzip
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.capture import assert_share, by_label, folded, record, share, total
from support.cli import ROOT, Server, pilotlight, pilotlight_json, refusal
from support.machine import require
from support.workloads import build_workload

SAMPLES = ROOT / "src" / "formats" / "testing" / "samples"
FOLDED = SAMPLES / "app.folded"


def run(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def self_values(source, *flags):
    rows = pilotlight_json("top", source, "-n", 0, *flags)["rows"]
    return {row["name"]: row["self"] for row in rows if row["self"]}


def export(source, path, *flags):
    pilotlight("export", source, "-o", path, *flags)
    return path


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("formats"), build_workload("shares.c"), 0.5)


@pytest.mark.parametrize("name", ["out.pb.gz", "out.otlp.pb", "out.speedscope.json"])
def test_an_export_opens_with_the_same_functions(recording, tmp_path, name):
    assert self_values(export(recording, tmp_path / name)) == self_values(recording)


def test_go_pprof_prints_our_top_functions_and_true_counts(recording, tmp_path):
    path = export(recording, tmp_path / "cpu.pb.gz")
    pprof = ("go", "tool", "pprof", "-symbolize=none")
    table = run(*pprof, "-top", "-unit=ns", "-nodefraction=0", path)
    rows = re.findall(r"^ *(\d+)ns +(?:\S+ +){4}(.*?)(?: \((?:partial-)?inline\))?$", table, re.M)
    assert {name: int(flat) for flat, name in rows} == self_values(recording)

    raw = run(*pprof, "-raw", path)
    counts = re.findall(r"^ +(\d+) +\d+: ", raw, re.M)
    assert sum(map(int, counts)) == pilotlight_json("top", recording)["samples"]
    assert re.search(r"/shares [0-9a-f]{40} ", raw) and "service_name:[shares]" in raw
    assert "0xffff" not in raw


def test_the_firefox_export_has_each_sample_at_its_time(recording, tmp_path):
    profile = json.loads(export(recording, tmp_path / "out.firefox.json").read_text())
    found = Counter()
    for thread in profile["threads"]:
        samples = thread["samples"]
        assert samples["time"] == sorted(samples["time"]) and samples["weightType"] == "tracing-ms"
        for stack, weight in zip(samples["stack"], samples["weight"], strict=True):
            function = thread["frameTable"]["func"][thread["stackTable"]["frame"][stack]]
            found[thread["stringArray"][thread["funcTable"]["name"][function]]] += weight * 1e6
    assert found == pytest.approx(self_values(recording))
    assert max(thread["samples"]["time"][-1] for thread in profile["threads"]) > 400


def test_the_flame_graph_holds_full_names_as_text(tmp_path):
    name = "</title><script>alert(1)</script> & ]]> " + "long" * 100
    (tmp_path / "in.folded").write_text(f"main;{name} 1\nmain;other\x01 3\n")
    picture = ElementTree.parse(export(tmp_path / "in.folded", tmp_path / "out.svg"))
    frames = {
        frame.findtext("{*}title"): float(frame.find("{*}rect").get("width"))
        for frame in picture.iterfind("{*}g/{*}g")
    }
    assert frames == {
        "all (4 samples, 100.00%)": 1200,
        "main (4 samples, 100.00%)": 1200,
        f"{name} (1 samples, 25.00%)": 300,
        "other\\x01 (3 samples, 75.00%)": 900,
    }


def test_export_refuses_before_it_damages_anything(tmp_path):
    source = shutil.copy(FOLDED, tmp_path)
    kept = tmp_path / "kept.svg"
    kept.write_text("older")
    assert "--format" in refusal("export", source, "-o", tmp_path / "out.json", status=2)
    assert "choose from" in refusal("export", source, "-o", "-", "--format", "png", status=2)
    assert "source itself" in refusal("export", source, "-o", source, status=2)
    assert "No such file" in refusal("export", source, "-o", tmp_path / "no" / "out.svg")
    assert "not collected" in refusal("export", source, "-o", kept, "-t", "heap")
    assert kept.read_text() == "older"
    assert sorted(os.listdir(tmp_path)) == ["app.folded", "kept.svg"]


def test_a_source_may_come_compressed_on_standard_input():
    packed = gzip.compress(FOLDED.read_bytes() + b"oops\n")
    done = pilotlight("top", "-", "--json", input=packed, text=False)
    assert json.loads(done.stdout)["total"] == 100
    assert b"standard input: skipped 1 record, at line 5" in done.stderr


def test_a_source_that_is_no_profile_is_refused_in_one_line(tmp_path):
    assert "No such file" in refusal("top", tmp_path / "missing")
    assert "not a profile" in refusal("top", "/bin/true")
    assert "empty" in refusal("top", "-", input="")


def test_import_places_files_in_time_and_counts_them_once(tmp_path):
    store = tmp_path / "store"
    pilotlight("import", FOLDED, "--into", store, "--at", "2h", "--label", "zone=a")
    pilotlight("import", FOLDED, "--into", store)
    assert total(store, "--from", "3h", "--to", "1h", "--where", '{zone="a"}') == 100
    assert by_label(store, "service_name", "--from", "1h") == {"app": 100}

    timed = export(store, tmp_path / "timed.pb.gz", "--to", "1h")
    again = tmp_path / "again"
    for _ in range(2):
        pilotlight("import", timed, "--into", again)
    assert total(again) == total(again, "--to", "1h") == 100
    assert by_label(again, "source") == {"import": 100}


def test_import_goes_on_past_a_bad_file(tmp_path):
    store = tmp_path / "store"
    assert "not a profile" in refusal("import", "/bin/true", "--into", store)
    assert not store.exists()
    pilotlight("import", "/bin/true", FOLDED, "--into", store, status=1)
    assert total(store) == 100


def test_import_reaches_a_server(tmp_path):
    with Server("serve", "--data", tmp_path / "data") as server:
        pilotlight("import", SAMPLES / "app.perf.txt", FOLDED, "--into", server.url)
        assert total(server.url, "-t", "samples") == 103


def perf_record(output, *arguments):
    """Runs `perf record`, with no copies of binaries left in the home directory."""
    require("perf_events")
    command = ["perf", "record", "-N", "-e", "cpu-clock", "-F", "499", "-o", output, *arguments]
    done = subprocess.run([str(word) for word in command], capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_perf_data_with_stack_copies_is_walked_by_our_unwinder(tmp_path):
    data = tmp_path / "perf.data"
    perf_record(data, "-z", "--call-graph", "dwarf", build_workload("shares.c"), 0.5)
    stacks = folded(data)
    assert_share(stacks, r"^_start;.*;main;")
    assert share(stacks, r";main;sort_pair;.*qsort.*;thirty;") == pytest.approx(0.3, abs=0.05)
    assert share(stacks, r";main;ten_\[i\];") == pytest.approx(0.1, abs=0.04)
    script = run("perf", "script", "-G", "-i", data)
    assert total(data) == pilotlight_json("top", "-", input=script)["total"]

    (tmp_path / "cut.data").write_bytes(data.read_bytes()[:-100])
    assert "truncated" in refusal("top", tmp_path / "cut.data")


def test_perf_data_with_frame_pointers_may_come_through_a_pipe():
    program = build_workload("shares.c", "-fno-omit-frame-pointer")
    piped = perf_record("-", "-e", "page-faults", "-g", "sh", "-c", f"{program} 0.25; true")
    top = json.loads(pilotlight("top", "-", "--json", input=piped, text=False).stdout)
    shares = {row["name"]: row["total_share"]["value"] for row in top["rows"]}
    assert shares["sixty"] == pytest.approx(0.6, abs=0.08)


def test_perf_data_takes_no_names_from_a_binary_that_has_changed(tmp_path):
    program = shutil.copy(build_workload("shares.c"), tmp_path)
    perf_record(tmp_path / "perf.data", program, 0.25)
    shutil.copy(build_workload("shares.c", "-fno-omit-frame-pointer"), program)
    done = pilotlight("top", tmp_path / "perf.data", "--json")
    assert "has changed since it was recorded" in done.stderr
    assert json.loads(done.stdout)["rows"][0]["name"].startswith("shares+0x")
