"""Code that a program has copied to anonymous memory keeps its names and its callers."""

import subprocess

import pytest

from support.capture import assert_share, folded, record, running
from support.cli import pilotlight
from support.machine import require
from support.workloads import build_workload

CHAIN = r"^_start;.*;main;middle;leaf"


@pytest.mark.parametrize("how", ["remap", "overwrite"])
def test_moved_while_watched(tmp_path, how):
    assert_share(folded(record(tmp_path, build_workload("moved_code.c"), 0.5, how)), CHAIN)


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-B/usr/lib/llvm-19/bin", "-fuse-ld=lld")])
def test_moved_before(tmp_path, flags):
    require("bpf")
    program = build_workload("moved_code.c", *flags)
    with running(program, 60, "remap", stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"moved\n"
        pilotlight("record", "-F", 999, "-p", process.pid, "-d", "1s", "-o", tmp_path / "r.pilot")
    assert_share(folded(tmp_path / "r.pilot"), CHAIN)
