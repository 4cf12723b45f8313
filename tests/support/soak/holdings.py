"""What `up` holds, in its processes, in the kernel and on disk."""

import contextlib
import ctypes
import errno
import os
import re
import shutil
import struct
from pathlib import Path

BPF_CALL = {"x86_64": 321, "aarch64": 280}[os.uname().machine]
GET_NEXT_KEY = 4
GET_FD_BY_ID = {"prog": 13, "map": 14, "link": 30}
HASH_MAP = "1"  # The LRU maps are caches, and meant to fill.

libc = ctypes.CDLL(None, use_errno=True)


def bpf(command, attributes):
    return libc.syscall(BPF_CALL, command, attributes, len(attributes))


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


def count_entries(info):
    fd = open_object("map", int(info["map_id"]))
    key = ctypes.create_string_buffer(int(info["key_size"]))
    place, keys = ctypes.addressof(key), set()
    while bpf(GET_NEXT_KEY, struct.pack("QQQ", fd, place if keys else 0, place)) == 0:
        keys.add(key.raw)
    os.close(fd)
    return len(keys)


def mappings(pid):
    return Path(f"/proc/{pid}/maps").read_text().splitlines()


def count_binaries(texts):
    """A binary has a file in the cache for each part of it that was needed so far."""
    return len(set(re.findall(r"(\w{16})-\d+-\d+\.piece", "\n".join(texts))))


def measure(capture, server, cache):
    """Each amount that must stay flat, by its name."""
    amounts = {}
    for name, pid in (("capture", capture), ("server", server)):
        status = fields(f"/proc/{pid}/status")
        amounts[f"{name} MiB"] = int(status["RssAnon"]) / 1024
        amounts[f"{name} threads"] = int(status["Threads"])
        amounts[f"{name} descriptors"] = len(os.listdir(f"/proc/{pid}/fd"))
        amounts[f"{name} mappings"] = sum(str(cache) not in line for line in mappings(pid))
    maps = {info["map_id"]: info for info in descriptors(capture) if "map_type" in info}.values()
    amounts["BPF MiB"] = sum(int(info["memlock"]) for info in maps) / 2**20
    amounts["BPF entries"] = sum(count_entries(m) for m in maps if m["map_type"] == HASH_MAP)
    amounts["cache MiB"] = shutil.disk_usage(cache).used / 2**20
    amounts["cached binaries"] = count_binaries(os.listdir(cache))
    amounts["mapped binaries"] = count_binaries(mappings(capture))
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
