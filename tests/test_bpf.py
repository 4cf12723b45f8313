"""On a machine that has BPF, the kernel accepts every program and capture really uses them."""

import ctypes
import os
import re
import struct
import subprocess

import pytest

from support import machine
from support.capture import running
from support.cli import PILOTLIGHT, pilotlight_json
from support.machine import has, require

BPF_ELF_HEADER = rb"\x7fELF\x02\x01\x01.{9}\x01\x00\xf7\x00"
BPF_MAP_TYPE_RINGBUF = 27


def embedded_object(number):
    binary = PILOTLIGHT.read_bytes()
    start = list(re.finditer(BPF_ELF_HEADER, binary, re.DOTALL))[number].start()
    sections_at, section_size, sections = struct.unpack_from("Q10xHH", binary, start + 40)
    return binary[start : start + sections_at + section_size * sections]


@pytest.mark.parametrize("number", [0, 1], ids=["full", "basic"])
def test_the_verifier_accepts_every_program(number):
    """Also those that only other machines would use, such as the one for hardware counters."""
    require("bpf")
    libbpf = ctypes.CDLL("libbpf.so.1")
    handle = type(
        "Handle", (ctypes.c_void_p,), {}
    )  # ctypes turns only c_void_p itself into an int.
    for name in ("open_mem", "next_program", "next_map"):
        getattr(libbpf, f"bpf_object__{name}").restype = handle
    libbpf.bpf_program__section_name.restype = ctypes.c_char_p

    def each(following):
        item = None
        while item := following(programs, item):
            yield item

    code = embedded_object(number)
    programs = libbpf.bpf_object__open_mem(code, ctypes.c_size_t(len(code)), None)
    assert programs
    try:
        for program in each(libbpf.bpf_object__next_program):
            kind, _, hook = libbpf.bpf_program__section_name(program).decode().partition("/")
            loadable = kind != "tp_btf" or machine.has_tracepoint(hook)
            libbpf.bpf_program__set_autoload(program, loadable)
        for bpf_map in each(libbpf.bpf_object__next_map):
            if libbpf.bpf_map__type(bpf_map) == BPF_MAP_TYPE_RINGBUF:
                libbpf.bpf_map__set_max_entries(bpf_map, 1 << 20)
        assert libbpf.bpf_object__load(programs) == 0, "the verifier's log is in the output below"
    finally:
        libbpf.bpf_object__close(programs)


def test_doctor_agrees_with_the_kernel():
    """This also catches a wrong answer in support/machine.py, which would skip tests."""
    checks = pilotlight_json("doctor", "-p", os.getpid(), status=None)["checks"]
    said = {check["name"]: check["ok"] for check in checks if check["name"] in machine.FEATURES}
    assert "bpf" in said and said == {name: has(name) for name in said}, checks


def test_record_gives_up_neither_bpf_nor_a_type(tmp_path):
    require("waits", "disk")
    command = ("record", "-t", "all", "-o", tmp_path / "r", "--", "sh", "-c", "echo; read line")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with running(PILOTLIGHT, *command, **pipes, text=True) as recorder:
        recorder.stdout.readline()
        in_bpf = machine.samples_with_bpf(recorder.pid)
        log = recorder.communicate("\n", timeout=60)[1]
    assert in_bpf and recorder.returncode == 0 and "not collecting" not in log, log
