"""What a running profiler costs, by the kernel's accounts rather than its own."""

import contextlib
import ctypes
import os
import platform
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


def read_proc(pid: int, name: str) -> str:
    """Empty if the process or the descriptor has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def children(pid: int) -> list[int]:
    threads = os.listdir(f"/proc/{pid}/task")
    return [
        int(child) for tid in threads for child in read_proc(pid, f"task/{tid}/children").split()
    ]


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # The clock that clock_getcpuclockid makes.


def cpu_seconds_of_ended_children(pid: int) -> float:
    fields = read_proc(pid, "stat").rsplit(")", 1)[1].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def timing_bpf_programs() -> Iterator[None]:
    """Has the kernel keep each program's run time, for the length of the `with`."""
    bpf, enable_stats = {"x86_64": 321, "aarch64": 280}[platform.machine()], 32
    fd = ctypes.CDLL(None).syscall(bpf, enable_stats, ctypes.create_string_buffer(4), 4)
    if fd < 0:
        raise RuntimeError("the kernel does not time BPF programs for us; run as root")
    try:
        yield
    finally:
        os.close(fd)


def descriptors(pid: int) -> list[dict[str, str]]:
    """The fields of each one's fdinfo."""
    return [
        dict(re.findall(r"^(\w+):\s+(\S+)", read_proc(pid, f"fdinfo/{fd}"), re.MULTILINE))
        for fd in os.listdir(f"/proc/{pid}/fdinfo")
    ]


def by_bpf_object(pid: int, kind: str, field: str) -> dict[str, int]:
    """A field of each of a process's BPF objects, by its id. `kind` is "map" or "prog"."""
    objects = [fields for fields in descriptors(pid) if f"{kind}_type" in fields]
    return {fields[f"{kind}_id"]: int(fields[field]) for fields in objects}


def bpf_seconds(pid: int) -> float:
    """Without iterators, which run in the process and so are in its own CPU time."""
    iterators = {each["prog_id"] for each in descriptors(pid) if each.get("link_type") == "iter"}
    nanos = by_bpf_object(pid, "prog", "run_time_ns")
    return sum(nanos[program] for program in nanos.keys() - iterators) / 1e9


def resident_bytes(pid: int) -> int:
    """Without the BPF maps that it has mapped, and with the whole of its perf rings."""
    total = 0
    for mapping in re.split(r"^(?=[0-9a-f]+-)", read_proc(pid, "smaps"), flags=re.MULTILINE):
        field = "Size" if "[perf_event]" in mapping else "Rss"
        found = re.search(rf"^{field}:\s+(\d+)", mapping, re.MULTILINE)
        if found and "anon_inode:bpf-map" not in mapping:
            total += int(found[1]) * 1024
    return total


@dataclass
class Memory:
    capture: int
    bpf: int
    workers: int

    @property
    def total(self) -> int:
        return self.capture + self.bpf + self.workers


class Up:
    """A running `pilotlight up`, whose first child is the store."""

    def __init__(self, pid: int) -> None:
        self.capture = pid
        self.store = min(children(pid))

    def cpu_seconds(self) -> dict[str, float]:
        return {
            "capture": cpu_seconds(self.capture),
            "workers": cpu_seconds_of_ended_children(self.capture),
            "BPF programs": bpf_seconds(self.capture),
            "store and server": cpu_seconds(self.store),
        }

    def memory(self) -> Memory:
        # Between vfork and exec, a worker shows its parent's memory.
        own = read_proc(self.capture, "cmdline")
        workers = [pid for pid in children(self.capture) if read_proc(pid, "cmdline") != own]
        return Memory(
            resident_bytes(self.capture),
            sum(
                sum(by_bpf_object(self.capture, kind, "memlock").values())
                for kind in ("map", "prog")
            ),
            sum(resident_bytes(pid) for pid in workers),
        )
