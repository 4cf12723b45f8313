"""The TypeScript compiler, profiled by us and by Node's own profiler in the same run."""

import json
import math
import re
from collections import Counter

import pytest

from support.capture import folded, record, share
from support.cli import ROOT, pilotlight_json
from support.conda import conda_prefix

COMPILER = ROOT / "web" / "node_modules" / "typescript" / "lib" / "tsc.js"
# A function, and those inlined into it. Native frames have inlined ones too.
OUR_FRAMES = re.compile(r"[^;]+_\[j\](?:;[^;]+_\[i\])*")
# Such a builtin mostly has no frame. Node then misses its caller, and books the one before.
IN_LONE_BUILTIN = re.compile(r"_\[[ij]\];Builtins_\w+(?<!Handler)(?<!Trampoline)$")
NOT_BOOKED_BY_NODE = re.compile(r"Heap::CollectGarbage|SignalHandler|;exit_\[j\]")


def simplified(name):
    return "(anonymous)" if not name or name.startswith("(anonymous") else name


def their_counts(path):
    """Samples by their innermost function that has a script."""
    profile = json.loads(path.read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    parents = {child: node["id"] for node in profile["nodes"] for child in node.get("children", ())}
    counts = Counter()
    # Its list of samples also has one for each deoptimisation, which the hit counts leave out.
    for sample, hit in nodes.items():
        while sample in parents and not nodes[sample]["callFrame"]["url"]:
            sample = parents[sample]
        frame = nodes[sample]["callFrame"]
        if frame["url"].endswith("tsc.js"):
            counts[simplified(frame["functionName"])] += hit["hitCount"]
    return counts


def our_counts(stacks, nanos_per_sample):
    """Likewise. Node books no function for collections, its own signal, or writing its profile."""
    counts = Counter()
    for stack, nanos in stacks.items():
        if "executeCommandLine" in stack and not NOT_BOOKED_BY_NODE.search(stack):
            frames = [found for found in OUR_FRAMES.findall(stack) if found != "(regexp)_[j]"]
            if IN_LONE_BUILTIN.search(stack):
                frames.pop()
            name = frames[-1].split(";")[-1][: -len("_[j]")]
            counts[simplified(name)] += nanos / nanos_per_sample
    return counts


def interval(count, total):
    """Wilson's. It is at 99%, since a dozen functions are compared, and the highest at that."""
    z = 2.576
    middle = (count + z * z / 2) / (total + z * z)
    half = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    return middle - half, middle + half


def profile_once(folder, version):
    """Checks that our stacks are whole and named, and returns both profilers' counts."""
    node = conda_prefix(f"nodejs={version}") / "bin" / "node"
    profiled = ("--cpu-prof", f"--cpu-prof-dir={folder}", "--cpu-prof-name=tsc.cpuprofile")
    # Node's profiler cannot see what Maglev inlines, and books it to the outer function.
    flags = () if version == 20 else ("--no-maglev-inlining",)
    command = (node, *flags, *profiled, COMPILER, "-p", ROOT / "web", "--noEmit")
    recording = record(folder, *command, flags=("-F", 299))

    top = pilotlight_json("top", recording)
    # The first samples are taken before Node's binary has been read.
    later = folded(recording, "--from", "+2s")
    unnamed = share(later, r"\[anonymous code\]|InterpreterEntryTrampoline;")
    print(f"whole {top['whole_share']:.2%}, with an unnamed frame {unnamed:.2%}")
    assert top["whole_share"] >= 0.98
    assert unnamed <= 0.02
    ours = our_counts(folded(recording), top["total"] / top["samples"])
    return ours, their_counts(folder / "tsc.cpuprofile")


@pytest.mark.parametrize("version", [20, 22, 24])
def test_the_compiler_has_whole_stacks_and_the_same_hot_functions(tmp_path, version):
    runs = [profile_once(tmp_path, version) for _ in range(4)]
    ours, theirs = (sum(counts, Counter()) for counts in zip(*runs))
    apart = []
    for name in dict(ours.most_common(10) + theirs.most_common(10)):
        print(f"{name:40} {ours[name] / ours.total():6.2%} {theirs[name] / theirs.total():6.2%}")
        lows, highs = zip(*(interval(counts[name], counts.total()) for counts in (ours, theirs)))
        if max(lows) > min(highs):
            apart.append(name)
    assert not apart
