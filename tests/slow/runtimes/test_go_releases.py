"""pprof labels, goroutines and the heap under each release of Go, and each way of building."""

import pytest

from support.capture import record
from support.conda import conda_prefix
from support.goroutines import build_go, check_heap, check_locks, check_waits
from support.labels import assert_labelled, build_golabels, check_goroutines, check_many_labels


@pytest.mark.parametrize("release", ["1.18", "1.23", "1.24"])
def test_older_releases(tmp_path, release):
    go = conda_prefix(f"go-nocgo={release}") / "bin" / "go"
    program = build_golabels(tmp_path / "golabels", go=go)
    check_goroutines(tmp_path, program)
    check_many_labels(tmp_path, program)


@pytest.mark.parametrize("cgo", [False, True])
def test_position_independent_programs(tmp_path, cgo):
    program = build_golabels(tmp_path / "golabels", "-buildmode=pie", cgo=cgo)
    assert_labelled(record(tmp_path, program, "mixed", 2), "^main.search$", "endpoint", "/search")


def check_polls(folder, binary):
    for check in (check_waits, check_locks, check_heap):
        check(folder, binary)


@pytest.mark.parametrize("release", [f"1.{minor}" for minor in range(18, 26)])
def test_goroutines_and_the_heap_of_older_releases(tmp_path, release):
    go = conda_prefix(f"go-nocgo={release}") / "bin" / "go"
    check_polls(tmp_path, build_go(tmp_path / "goroutines", "goroutines", go=go))


@pytest.mark.parametrize("cgo", [False, True])
def test_goroutines_and_the_heap_of_position_independent_programs(tmp_path, cgo):
    flags = ("-buildmode=pie", f"-ldflags=-s -w -linkmode={'external' if cgo else 'internal'}")
    check_polls(tmp_path, build_go(tmp_path / "goroutines", "goroutines", *flags, cgo=cgo))
