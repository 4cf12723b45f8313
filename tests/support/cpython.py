"""What must hold for every version of CPython."""

import re
from collections import Counter

from support import capture
from support.capture import assert_share, by_label, describe, record, share
from support.cli import pilotlight, pilotlight_json
from support.machine import require
from support.sanitizers import SLOWDOWN
from support.workloads import SOURCES, build_workload

PROGRAMS = SOURCES / "python"
PHASES = ("plain", "method", "generator", "asyncio", "callback", "calls", "deep", "threads")
PHASES += ("forked",)

CHAINS = {
    "plain": ("repeat", "outer", "middle", "leaf"),
    "method": ("repeat", r"(Shape\.)?__init__", r"(Shape\.)?größe_面积", "leaf"),
    "generator": ("repeat", "consume", "delegate", "produce", "leaf"),
    "asyncio": (r"(\w+\.)?_run_once", r"(Handle\.)?_run", "handle", "fetch", "leaf"),
    "callback": ("repeat", "through_c", "call_back", "called_back", "leaf"),
    "calls": ("repeat", "many_calls"),
    "deep": ("repeat", *["recurse"] * 301),
    "with-gil": (r"(Thread\.)?run", "repeat", "outer", "middle", "leaf"),
    "without-gil": (r"(Thread\.)?run", "repeat", "without_gil", "spin_in_c"),
    "forked": ("<module>", "in_child", "repeat", "outer", "middle", "leaf"),
}


def folded(source, *flags):
    """Without the suffix that marks a runtime's frames."""
    stacks = Counter()
    for stack, value in capture.folded(source, *flags).items():
        stacks[stack.replace("_[j]", "")] += value
    return stacks


def record_phases(folder, python, *phases, seconds=0.3 * SLOWDOWN, flags=("-F", 999)):
    bridge = build_workload("python/bridge.c", "-shared", "-fPIC")
    # So that its unwind table is cached, which may take seconds on a busy machine.
    record(folder, python, "-c", "import ctypes; sum(range(10**6))")
    return record(folder, python, PROGRAMS / "phases.py", bridge, seconds, *phases, flags=flags)


def in_thread(name):
    return "--where", f'{{thread="{name}"}}'


def python_functions(recording, *flags):
    rows = pilotlight_json("top", recording, *flags)["rows"]
    return {row["name"] for row in rows if row["kind"] == "managed"}


def only(stacks, functions):
    """The stacks without any other frames than these, and the mark of a cut."""
    kept = Counter()
    for stack, value in stacks.items():
        frames = [name for name in stack.split(";") if name in functions or name.startswith("[cut")]
        kept[";".join(frames)] += value
    return kept


def chain_share(recording, thread):
    """The share of a phase's samples that are whole and show its chain, with nothing between."""
    stacks = folded(recording, *in_thread(thread))
    functions = python_functions(recording, *in_thread(thread)) | {"call_back", "spin_in_c"}
    # Comprehensions have frames of their own before 3.12.
    functions = {name for name in functions if not name.endswith(("<lambda>", "<listcomp>"))}
    chain = ";".join(CHAINS[thread])
    return share(only(stacks, functions), rf"^(?!\[cut)(.*;)?{chain}(;|$)"), describe(stacks)


def check_chain(recording, thread):
    found, stacks = chain_share(recording, thread)
    assert found >= 0.95, stacks
    assert share(folded(recording, *in_thread(thread)), "_PyEval_EvalFrameDefault") <= 0.05


def check_lines(recording):
    source = PROGRAMS / "phases.py"
    texts = source.read_text().splitlines()
    rows = pilotlight_json("top", recording, "--by", "line", *in_thread("plain"))["rows"]

    def totals(function):
        """By the comment at the end of each line."""
        found = Counter()
        for row in rows:
            if row.get("function") == function:
                file, line = row["name"].rsplit(":", 1)
                assert file == str(source)
                found[texts[int(line) - 1].partition("# ")[2]] += row["total"]
        return found

    leaf, middle = totals("leaf"), totals("middle")
    assert leaf["The sum."] > leaf["The loop."] > 0
    assert leaf["The sum."] + leaf["The loop."] >= 0.95 * leaf.total()
    assert middle["The call."] >= 0.95 * middle.total() > 0


def check_reused_addresses(folder, python):
    require("bpf")
    recording = folder / "reuse.pilot"
    done = pilotlight("record", "-F", 999, "-o", recording, "--", python, PROGRAMS / "reuse.py")
    assert int(done.stdout) < 75, "the program did not use its addresses again"
    named = set()
    for stack in folded(recording):
        for number in re.findall(r";made_(\d+)", stack):
            assert int(number) == stack.split(";").count("descend"), stack
            named.add(number)
    assert len(named) >= 3
    for row in pilotlight_json("top", recording, "--by", "line")["rows"]:
        if row.get("function", "").startswith("made_"):
            assert row["name"].startswith(f"<{row['function']}>:")


def check_gil(folder, python):
    require("waits")
    recording = record(
        folder, python, PROGRAMS / "waits.py", 1.5, flags=("-t", "wall,lock,lock_blame")
    )
    locks = by_label(recording, "lock", "-t", "lock", "--focus", "^needy$")
    assert locks["GIL"] >= 0.9 * sum(locks.values())
    # For each millisecond that it naps, it then waits out the switch interval of five.
    blocked = by_label(recording, "wait", "-t", "offcpu", "--focus", "^needy$")
    assert blocked["lock"] > 2 * blocked["sleep"] > 0

    gil = ("--where", '{lock="GIL"}')
    waiters = folded(recording, "-t", "lock", *gil)
    holders = folded(recording, "-t", "lock_blame", *gil)
    assert share(holders, ";hog(;|$)") >= 0.9 * share(waiters, ";needy;"), describe(holders)

    # It never wakes, so its stack is read from outside.
    idle = folded(recording, "-t", "offcpu", "--focus", "^idle$", "--where", '{wait="idle"}')
    assert sum(idle.values()) > 1e9
    assert_share(idle, r";idle;(.*;)?(Queue\.)?get;(.*;)?(Condition\.)?wait;")
