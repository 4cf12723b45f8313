"""What the tests of libpilotlight-heap.so share."""

import os
from collections import Counter

from support.capture import folded
from support.cli import BUILD
from support.workloads import build_workload

MIB = 1 << 20
LIBRARY = BUILD / "libpilotlight-heap.so"
ALLOCATORS = {
    "glibc": (),
    "jemalloc": ("libjemalloc.so.2",),
    "tcmalloc": ("libtcmalloc_minimal.so.4",),
}


def preloading(*libraries):
    return os.environ | {"LD_PRELOAD": ":".join(map(str, libraries))}


def plugin():
    return build_workload("heap_plugin.cc", "-shared", "-fPIC", name="heap_plugin.so")


def by_function(source, kind, functions, *flags):
    """The total below each of `functions`."""
    totals = Counter()
    for stack, value in folded(source, "-t", kind, *flags).items():
        for function in set(stack.split(";")) & set(functions):
            totals[function] += value
    return totals
