"""Labels that a program sets itself: through pilotlight/labels.h, and Go's pprof labels."""

import platform
import re
import subprocess

import pytest

from support.capture import assert_share, by_label, folded, record, running
from support.cli import BUILD, ROOT, pilotlight, pilotlight_json
from support.labels import assert_labelled, build_golabels, check_goroutines, check_many_labels
from support.machine import require
from support.sanitizers import SLOWDOWN
from support.workloads import SOURCES, build_workload

HEADER = ROOT / "include" / "pilotlight" / "labels.h"
TAGGER = SOURCES / "labels" / "tagger.c"
# A workload is built anew when its flags change.
FRESH = f"-DHEADER_TIME={int(HEADER.stat().st_mtime)}"


def labelled(*flags, **options):
    return build_workload("labels/labelled.c", FRESH, *flags, **options)


def library():
    return build_workload("labels/tagger.c", FRESH, "-shared", "-fPIC", name="libtagger.so")


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("standard", ["c99", "c17", "c++11", "c++20"])
def test_the_header_compiles_without_warnings(compiler, standard):
    flags = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
    language = ["-x", standard.rstrip("0123456789"), f"-std={standard}"]
    source = (
        f'#include "{HEADER}"\nint f(const char* v) {{ return pilotlight_label_set("k", v); }}\n'
    )
    command = [compiler, *flags, *language, "-c", "-o", "/dev/null", "-"]
    subprocess.run(command, input=source, text=True, check=True)


BUILDS = {
    "plain": lambda: labelled(TAGGER),
    "c++": lambda: labelled(TAGGER, compiler="g++"),
    "static": lambda: labelled(TAGGER, "-static", "-flto", "-Wl,--gc-sections"),
    "shared": lambda: labelled("-Wl,--no-as-needed", library(), "-fvisibility=hidden"),
}


@pytest.mark.parametrize("build", BUILDS)
def test_each_thread_has_its_own_labels(tmp_path, build):
    recording = record(tmp_path, BUILDS[build](), "threads", 0.2)
    assert_labelled(recording, "^search", "endpoint", "/search")
    assert_labelled(recording, "^search", "tenant", "007")
    assert_labelled(recording, "^checkout", "endpoint", "/checkout")
    assert_labelled(recording, "^checkout", "tenant", None)
    assert_labelled(recording, "^unlabelled", "endpoint", None)


@pytest.mark.parametrize("flags", [("-s",), ("-rdynamic",)])
def test_a_library_that_is_loaded_later(tmp_path, flags):
    recording = record(tmp_path, labelled(*flags), "loaded", 0.4, library())
    assert_labelled(recording, "^tagged$", "endpoint", "/library")
    assert_labelled(recording, "^tagged$", "tenant", "007")


def test_other_types_than_cpu_carry_labels(tmp_path):
    types = ["offcpu", "faults", "alloc", "heap"]
    recording = record(tmp_path, labelled(), "allocate", 0, flags=("-t", ",".join(["cpu", *types])))
    for name in types:
        assert_labelled(recording, "^allocate$", "endpoint", "/allocate", "-t", name)


def test_a_value_is_never_seen_half_written(tmp_path):
    recording = record(tmp_path, labelled(), "flicker", 0.7, flags=("-F", 4999))
    values = set(by_label(recording, "value", "--where", '{value!=""}'))
    assert values == {"a" * 50, "bb", "c" * 23}


def test_awkward_labels_neither_replace_ours_nor_break_text(tmp_path):
    recording = record(tmp_path, labelled(), "awkward", 0.4, flags=("--label", "region=north"))
    expected = {
        "service_name": "labelled",
        "exported_service_name": "forged",
        "region": "north",
        "http_route": r"a\x1b[2J\xff",
        "exactly_24_bytes_of_key_": "cut",
        "long": "x" + "€" * 18,
        "sixth": "new",
        "seventh": None,
    }
    for label, value in expected.items():
        assert_labelled(recording, "^search$", label, value)


@pytest.mark.parametrize("language", ["python", "java", "node"])
def test_other_languages_set_labels_through_the_library(tmp_path, language):
    path, folder = BUILD / "libpilotlight-labels.so", SOURCES / "labels"
    command = {
        "python": ["/usr/bin/python3", folder / "labelled.py", path],
        "java": ["java", f"-Dlabels={path}", folder / "pilotlight/Labels.java"],
        "node": ["node", folder / "labelled.js", path],
    }
    recording = record(tmp_path, *command[language], flags=("-F", 199))
    assert_labelled(recording, "checkout$", "endpoint", "/checkout")
    assert_labelled(recording, "unlabelled$", "endpoint", None)


DESCRIPTORS = "-mtls-dialect=" + ("gnu2" if platform.machine() == "x86_64" else "desc")
TRACERS = {
    "executable": ["-DBALLAST=70"],
    "initial-exec": ["-DBALLAST=70", "-shared", "-ftls-model=initial-exec"],
    "general": ["-DBALLAST=70", "-shared"],
    "static descriptor": ["-DBALLAST=70", "-shared", DESCRIPTORS],
    "dynamic descriptor": ["-DBALLAST=70000", "-shared", DESCRIPTORS],
}


@pytest.mark.parametrize("storage", TRACERS)
def test_samples_carry_the_span_that_a_tracer_exposes(tmp_path, storage):
    flags = TRACERS[storage]
    loader = [build_workload("labels/tracer.c", "-DLOADER")] if "-shared" in flags else []
    tracer = build_workload("labels/tracer.c", *flags, "-fPIC" if loader else "-fPIE")
    recording = record(tmp_path, *loader, tracer)
    assert_labelled(recording, "^in_span$", "trace_id", "ab" + "0" * 29 + "1")
    assert_labelled(recording, "^in_span$", "span_id", "cd" + "0" * 13 + "2")
    assert_labelled(recording, "^(outside|being_written)$", "trace_id", None)


@pytest.fixture(scope="module")
def golabels(tmp_path_factory):
    return build_golabels(tmp_path_factory.mktemp("go") / "golabels", cgo=True)


@pytest.mark.parametrize("language", ["c", "go"])
def test_a_thread_that_was_blocked_all_along(tmp_path, golabels, language):
    require("bpf")
    program = golabels if language == "go" else labelled()
    with running(program, "blocked", 60, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        pilotlight("record", "-p", process.pid, "-t", "offcpu", "-d", "1s", "-o", tmp_path / "r")
    assert 0.95e9 < by_label(tmp_path / "r", "endpoint", "-t", "offcpu")["/sleep"] < 1.25e9


def test_goroutines_carry_their_labels(tmp_path, golabels):
    check_goroutines(tmp_path, golabels)


def test_many_and_long_go_labels(tmp_path, golabels):
    check_many_labels(tmp_path, golabels)


@pytest.mark.parametrize("kind, function", [("system", "^runtime.Stack$"), ("c", "cgocall$")])
def test_go_labels_hold_outside_the_goroutines_stack(tmp_path, golabels, kind, function):
    recording = record(tmp_path, golabels, kind, 1.5 * SLOWDOWN)
    assert_labelled(recording, function, "endpoint", f"/{kind}")
    assert_share(folded(recording, "--focus", function), "^runtime.goexit;runtime.main;main.main;")


def test_go_is_known_by_its_release_and_its_locks_need_no_note(tmp_path, golabels):
    recording = record(tmp_path, golabels, "many", 0.5, flags=("-t", "cpu,lock"))
    assert pilotlight_json("check", recording)["notes"] == []
    (runtime,) = by_label(recording, "runtime", "-t", "__runtime_samples")
    assert re.fullmatch(r"Go 1\.\d+", runtime)
