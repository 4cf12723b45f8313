"""How far each amount may move, and why."""

import os

ARENAS = min(2 * os.cpu_count(), 16)
CACHE_MIB = 512

# What is under way moves each amount all the time, but a leak raises its lowest reading. That may
# rise by this much.
RISE = {
    # Its caches of names and of stacks fill slowly, to 8 and 4 MiB, and then start afresh.
    "capture MiB": 8 + 4,
    "capture threads": 0,
    # Binaries stay open for a minute after their last sample, and a busy machine takes fewer.
    "capture descriptors": 16,
    "capture mappings": 16,
    # SQLite keeps up to 2 MiB of pages of the manifest, and of the open head.
    "server heap MiB": 4,
    # And the allocator up to 4 MiB in each arena but the first.
    "server MiB": 4 + 4 * (ARENAS - 1),
    "server threads": 0,
    "server descriptors": 2,  # A head and its journal.
    "server mappings": 16,
    "BPF MiB": 1,
    "BPF entries": 32,  # One or two for each process that lives.
}
# Caches take in each binary that is deployed, until they are full.
CEILING = {
    "cache MiB": CACHE_MIB * 9 / 8,  # It is trimmed each time that an eighth has been added.
    "mapped binaries": 256 + 128,  # Those with names, and those that ran in the last five minutes.
}


def lowest(readings):
    return {name: min(reading[name] for reading in readings) for name in readings[0]}


def assert_flat(early, late, every):
    """Each is a list of readings."""
    before, after = lowest(early), lowest(late)
    found = [(name, before[name], after[name], before[name] + RISE[name]) for name in RISE]
    for name, ceiling in CEILING.items():
        found.append((name, before[name], max(reading[name] for reading in every), ceiling))
    for name, first, last, allowed in found:
        print(f"{name:22}{first:9.1f} ->{last:9.1f}   (at most {allowed:.1f})")
    grown = [name for name, _, last, allowed in found if last > allowed]
    assert not grown, f"not flat: {', '.join(grown)}"
