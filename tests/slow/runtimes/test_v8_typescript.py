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
NOT_BOOKED_BY_NODE = re.compile(r"Heap::CollectGarbage|SignalHandler|;exit_\[j\]")


def simplified(name):
    return "(anonymous)" if not name or name.startswith("(anonymous") else name


def their_counts(path):
    """Samples by their innermost function that has a script."""
    profile = json.loads(path.read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    parents = {child: node["id"] for node in profile["nodes"] for child in node.get("children", ())}
    counts = Counter()
    for sample in profile["samples"]:
        while sample in parents and not nodes[sample]["callFrame"]["url"]:
            sample = parents[sample]
        frame = nodes[sample]["callFrame"]
        if frame["url"].endswith("tsc.js"):
            counts[simplified(frame["functionName"])] += 1
    return counts


def our_counts(stacks, nanos_per_sample):
    """Likewise. Node books no function for collections, its own signal, or writing its profile."""
    counts = Counter()
    for stack, nanos in stacks.items():
        if "executeCommandLine" in stack and not NOT_BOOKED_BY_NODE.search(stack):
            frames = [found for found in OUR_FRAMES.findall(stack) if found != "(regexp)_[j]"]
            name = frames[-1].split(";")[-1][: -len("_[j]")]
            counts[simplified(name)] += nanos / nanos_per_sample
    return counts


@pytest.mark.parametrize("version", [20, 22, 24])
def test_the_compiler_has_whole_stacks_and_the_same_hot_functions(tmp_path, version):
    if not COMPILER.exists():
        pytest.skip("the page's modules are not installed; run ./dev build")
    node = conda_prefix(f"nodejs={version}") / "bin" / "node"
    theirs_path = tmp_path / "tsc.cpuprofile"
    profiled = ("--cpu-prof", f"--cpu-prof-dir={tmp_path}", f"--cpu-prof-name={theirs_path.name}")
    # Node's profiler cannot see what Maglev inlines, and books it to the outer function.
    flags = () if version == 20 else ("--no-maglev-inlining",)
    recording = record(tmp_path, node, *flags, *profiled, COMPILER, "-p", ROOT / "web", "--noEmit")

    top = pilotlight_json("top", recording)
    stacks = folded(recording)
    unnamed = share(stacks, r"\[anonymous code\]|InterpreterEntryTrampoline;")
    print(f"whole {top['whole_share']:.2%}, with an unnamed frame {unnamed:.2%}")
    assert top["whole_share"] >= 0.98
    assert unnamed <= 0.02

    ours = our_counts(stacks, top["total"] / top["samples"])
    theirs = their_counts(theirs_path)
    totals = [sum(ours.values()), sum(theirs.values())]
    apart = []
    for name in dict(ours.most_common(10) + theirs.most_common(10)):
        shares = [ours[name] / totals[0], theirs[name] / totals[1]]
        error = sum(1.96 * math.sqrt(p * (1 - p) / n) for p, n in zip(shares, totals))
        print(f"{name:40} {shares[0]:6.2%} {shares[1]:6.2%} ± {error:.2%}")
        if abs(shares[0] - shares[1]) > error:
            apart.append(name)
    assert not apart
