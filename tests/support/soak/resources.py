"""The resources that `up` holds, in its processes, in the kernel and on disk."""

import contextlib
import ctypes
import errno
import os
import re
import struct
import time
from dataclasses import dataclass
from pathlib import Path

from support.machine import bpf
from support.wire import request

GET_NEXT_KEY, GET_INFO = 4, 15
GET_FD_BY_ID = {"prog": 13, "map": 14, "link": 30}
# The LRU maps and this one are caches of a fixed size, and meant to fill.
HASH_MAP, CACHE_MAP = "1", b"code_pages"


def open_object(kind, number):
    """A descriptor for a BPF object, or None if it is gone."""
    fd = bpf(GET_FD_BY_ID[kind], struct.pack("III", number, 0, 0))
    assert fd >= 0 or ctypes.get_errno() == errno.ENOENT, os.strerror(ctypes.get_errno())
    return fd if fd >= 0 else None


def exists(kind, number):
    if (fd := open_object(kind, number)) is not None:
        os.close(fd)
    return fd is not None


def fields(path):
    return dict(re.findall(r"^(\w+):\s+(\S+)", Path(path).read_text(), re.MULTILINE))


def descriptors(pid):
    found = []
    for name in os.listdir(f"/proc/{pid}/fdinfo"):
        with contextlib.suppress(OSError):
            found.append(fields(f"/proc/{pid}/fdinfo/{name}"))
    return found


def bpf_objects(pid):
    return {
        (kind, int(info[f"{kind}_id"]))
        for info in descriptors(pid)
        for kind in GET_FD_BY_ID
        if f"{kind}_id" in info
    }


def map_name(fd):
    info = ctypes.create_string_buffer(40)  # Of a bpf_map_info, up to the end of its name.
    assert bpf(GET_INFO, struct.pack("IIQ", fd, len(info), ctypes.addressof(info))) == 0
    return info.raw[24:].rstrip(b"\0")


def count_entries(info):
    fd = open_object("map", int(info["map_id"]))
    key = ctypes.create_string_buffer(int(info["key_size"]))
    place, keys = ctypes.addressof(key), set()
    if map_name(fd) != CACHE_MAP:
        while bpf(GET_NEXT_KEY, struct.pack("QQQ", fd, place if keys else 0, place)) == 0:
            keys.add(key.raw)
    os.close(fd)
    return len(keys)


def mappings(pid):
    return Path(f"/proc/{pid}/maps").read_text().splitlines()


def mapped_binaries(pid):
    """A binary has a file in the cache for each part of it that was needed so far."""
    return len(set(re.findall(r"(\w{16})-\d+-\d+\.piece", "\n".join(mappings(pid)))))


def folder_bytes(folder):
    size = 0
    for entry in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):
            size += entry.stat().st_size
    return size


def all_cpu_seconds():
    """Of every process in this PID namespace, with the children that they have waited for."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            ticks += sum(map(int, stat.read_text().rsplit(")", 1)[1].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


@dataclass
class Monitor:
    capture: int
    server: int
    url: str
    cache: Path

    def read_until(self, end):
        """At least ten readings, spread over the time until `end`, by the monotonic clock."""
        pause = min(max((end - time.monotonic()) / 30, 0.5), 7)
        readings = []
        while len(readings) < 10 or time.monotonic() < end:
            time.sleep(pause)
            readings.append(self.read())
        return readings

    def read(self):
        """Each amount that must stay flat, by its name."""
        amounts = {}
        for name, pid in (("capture", self.capture), ("server", self.server)):
            status = fields(f"/proc/{pid}/status")
            amounts[f"{name} MiB"] = int(status["RssAnon"]) / 1024
            amounts[f"{name} threads"] = int(status["Threads"])
            amounts[f"{name} descriptors"] = len(os.listdir(f"/proc/{pid}/fd"))
            amounts[f"{name} mappings"] = sum(str(self.cache) not in m for m in mappings(pid))
        metrics = request(f"{self.url}/metrics").body.decode()
        heap = re.search(r"^pilotlight_heap_bytes (\S+)", metrics, re.MULTILINE)
        amounts["server heap MiB"] = float(heap[1]) / 2**20
        maps = {fd["map_id"]: fd for fd in descriptors(self.capture) if "map_type" in fd}.values()
        amounts["BPF MiB"] = sum(int(info["memlock"]) for info in maps) / 2**20
        amounts["BPF entries"] = sum(count_entries(m) for m in maps if m["map_type"] == HASH_MAP)
        amounts["cache MiB"] = folder_bytes(self.cache) / 2**20
        amounts["mapped binaries"] = mapped_binaries(self.capture)
        return amounts


def patched_bytes(pid, library):
    """How many bytes of the library's code differ, in that process, from its file."""
    content, count = library.read_bytes(), 0
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in mappings(pid):
            span, access, offset, *_ = line.split()
            if "x" in access and line.endswith(str(library.resolve())):
                start, end = (int(address, 16) for address in span.split("-"))
                loaded = os.pread(memory.fileno(), end - start, start)
                count += sum(a != b for a, b in zip(loaded, content[int(offset, 16) :]))
    return count
