"""What this machine lets the tests do.

The kernel is asked directly. Pilotlight never is, or a fault in it would skip the very tests that
should find that fault. Run as a program, this prints every answer as JSON, for the page's tests.
"""

import contextlib
import ctypes
import functools
import json
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

IN_CI = os.environ.get("CI", "").lower() in ("true", "1")
LACKS = "this machine lacks "

BTF = Path("/sys/kernel/btf/vmlinux")
SYS_PERF_EVENT_OPEN, SYS_BPF = {"x86_64": (298, 321), "aarch64": (241, 280)}[os.uname().machine]
PERF_TYPE_HARDWARE, PERF_TYPE_SOFTWARE, PERF_TYPE_BREAKPOINT = 0, 1, 5
BPF_PROG_LOAD, BPF_PROG_TYPE_PERF_EVENT = 5, 7

libc = ctypes.CDLL(None, use_errno=True)


def bpf(command, attributes):
    return libc.syscall(SYS_BPF, command, attributes, len(attributes))


def _opened(descriptor):
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def _opens_perf_event(kind=PERF_TYPE_SOFTWARE, *, kernel=False, pid=0, cpu=-1):
    """Whether the kind's first event opens: cycles, the CPU's clock, or an execution breakpoint."""
    disabled, exclude_kernel, on_execution = 1, 1 << 5, 4
    flags = disabled | (0 if kernel else exclude_kernel)
    attributes = struct.pack("II32xQ4x", kind, 72, flags)
    if kind == PERF_TYPE_BREAKPOINT:
        attributes += struct.pack("=IQQ", on_execution, 1 << 20, 8)
    arguments = map(ctypes.c_long, (pid, cpu, -1, 0))
    return _opened(libc.syscall(SYS_PERF_EVENT_OPEN, attributes.ljust(72, b"\0"), *arguments))


def _loads_an_empty_bpf_program():
    return_zero = ctypes.create_string_buffer(struct.pack("QQ", 0xB7, 0x95))
    licence = ctypes.create_string_buffer(b"GPL")
    addresses = map(ctypes.addressof, (return_zero, licence))
    return _opened(bpf(BPF_PROG_LOAD, struct.pack("IIQQ", BPF_PROG_TYPE_PERF_EVENT, 2, *addresses)))


def _kernel_supports_bpf():
    """By the manual's list of versions. Debian and Ubuntu give the true one outside the release."""
    signature = Path("/proc/version_signature")
    text = " ".join([*os.uname()[2:4], signature.read_text() if signature.exists() else ""])
    versions = [tuple(map(int, parts)) for parts in re.findall(r"(\d+)\.(\d+)\.(\d+)", text)]
    version = max(each for each in versions if each[:2] == versions[0][:2])
    return (version >= (6, 3, 10) or (6, 1, 36) <= version < (6, 2)) and BTF.exists()


def has_tracepoint(name):
    return f"\0btf_trace_{name}\0".encode() in BTF.read_bytes()


def _shows_kernel_addresses():
    try:
        with open("/proc/kallsyms") as symbols:
            return any(int(line.split()[0], 16) for line in symbols)
    except OSError:
        return False


def _makes_namespaces():
    command = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "true"]
    return subprocess.run(command, capture_output=True).returncode == 0


FEATURES = {
    "root": lambda: os.geteuid() == 0,
    "namespaces": _makes_namespaces,
    "perf_events": _opens_perf_event,
    "perf_event_paranoid=2": lambda: has("perf_events")
    and Path("/proc/sys/kernel/perf_event_paranoid").read_text() == "2\n",
    "kernel_stacks": lambda: _opens_perf_event(kernel=True),
    "all_processes": lambda: _opens_perf_event(
        kernel=True, pid=-1, cpu=min(os.sched_getaffinity(0))
    ),
    "hardware_counters": lambda: _opens_perf_event(PERF_TYPE_HARDWARE),
    "breakpoints": lambda: _opens_perf_event(PERF_TYPE_BREAKPOINT),
    "kernel_names": _shows_kernel_addresses,
    "bpf": lambda: _kernel_supports_bpf()
    and has("all_processes")
    and _loads_an_empty_bpf_program(),
    "waits": lambda: has("bpf")
    and (has_tracepoint("sched_exit_tp") or os.path.exists("/sys/bus/event_source/devices/kprobe")),
    "disk": lambda: has("bpf")
    and has_tracepoint("block_bio_queue")
    and os.path.exists("/proc/self/io"),
}


@functools.cache
def has(feature):
    return FEATURES[feature]()


def samples_with_bpf(pid):
    """Whether the process holds a BPF program for perf events, whatever it says itself."""
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if f"prog_type:\t{BPF_PROG_TYPE_PERF_EVENT}\n" in info.read_text():
                return True
    return False


def skip_for_lack_of(what):
    """The only kind of skip that CI accepts; see conftest.py."""
    pytest.skip(LACKS + what)


def require(*features):
    for feature in features:
        if not has(feature):
            skip_for_lack_of(feature)


def refuse_unprivileged_ci():
    if IN_CI and _kernel_supports_bpf() and not has("root"):
        raise pytest.UsageError("this kernel can run the capture tests, so CI must run as root")


if __name__ == "__main__":
    print(json.dumps({feature: has(feature) for feature in FEATURES}))
