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
OUR_FRAME = re.compile(r"([^;]+)_\[[ij]\]")


def simplified(name):
    return "(anonymous)" if not name or name.startswith("(anonymous") else name


def their_counts(path):
    """Samples by their innermost function that has a script."""
    profile = json.loads(path.read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    parents = {child: node["id"] for node in profile["nodes"] for child in node.get("children", ())}
    counts = Counter()
    # It samples by the wall clock, so it runs on while the thread waits for a CPU.
    for sample in profile["samples"]:
        while sample in parents and not nodes[sample]["callFrame"]["url"]:
            sample = parents[sample]
        frame = nodes[sample]["callFrame"]
        if frame["url"].endswith("tsc.js"):
            counts[simplified(frame["functionName"])] += 1
    return counts


def our_counts(stacks, nanos_per_sample):
    """Likewise. Node books collections to no function, and not the handling of its own signal."""
    counts = Counter()
    for stack, nanos in stacks.items():
        names = [name for name in OUR_FRAME.findall(stack) if name != "(regexp)"]
        if "executeCommandLine" in names and not re.search(
            "Heap::CollectGarbage|SignalHandler", stack
        ):
            counts[simplified(names[-1])] += nanos / nanos_per_sample
    return counts


@pytest.mark.parametrize("version", [20, 22, 24])
def test_the_compiler_has_whole_stacks_and_the_same_hot_functions(tmp_path, version):
    if not COMPILER.exists():
        pytest.skip("the page's modules are not installed; run ./dev build")
    node = conda_prefix(f"nodejs={version}") / "bin" / "node"
    theirs_path = tmp_path / "tsc.cpuprofile"
    profiled = ("--cpu-prof", f"--cpu-prof-dir={tmp_path}", f"--cpu-prof-name={theirs_path.name}")
    recording = record(tmp_path, node, *profiled, COMPILER, "-p", ROOT / "web", "--noEmit")

    top = pilotlight_json("top", recording)
    stacks = folded(recording)
    unnamed = share(stacks, r"\[anonymous code\]|InterpreterEntryTrampoline;")
    print(f"whole {top['whole_share']:.2%}, with an unnamed frame {unnamed:.2%}")
    assert top["whole_share"] >= 0.98
    assert unnamed <= 0.02

    ours = our_counts(stacks, top["total"]["value"] / top["samples"])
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
