"""What must hold for every version of Node. A subclass of Checks supplies the fixture `node`."""

import json
import os
import re
import subprocess

import pytest

from support.capture import assert_share, folded, record, running, share
from support.cli import ROOT, pilotlight, pilotlight_json
from support.machine import require, skip_for_lack_of
from support.sanitizers import SLOWDOWN

WORKLOADS = ROOT / "tests" / "workloads" / "v8"
CHAIN = WORKLOADS / "chain.js"
SHAPES = WORKLOADS / "shapes.js"
BUILTINS = r"(;Builtins_\w+)*"
TIER_FLAGS = {
    "default": (),
    "interpreter": ("--max-opt=0",),
    "baseline": ("--max-opt=1",),
    "maglev": ("--maglev", "--max-opt=2"),
    "turbofan": ("--no-maglev",),
}


def calls(*functions):
    """A pattern for functions that call one another, with nothing but builtins between."""
    return BUILTINS.join(rf";{re.escape(function)}_\[[ij]\]" for function in functions)


def record_steady(folder, *command, flags=()):
    """A recording, and the flags that select the main thread's steady phase."""
    require("bpf")
    path = folder / "node.pilot"
    settings = os.environ | {"WARM_UP_SECONDS": str(0.3 * SLOWDOWN)}
    done = pilotlight("record", "-o", path, "-F", 999, *flags, "--", *command, env=settings)
    phase = json.loads(done.stdout)
    thread = f'{{tid="{phase["pid"]}"}}'
    return path, "--from", phase["from"], "--to", phase["to"], "--where", thread


def line_of(comment, file=CHAIN):
    lines = file.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


def hottest_line(selection, function):
    rows = pilotlight_json("top", *selection, "--by", "line", "-n", 0)["rows"]
    own = [row for row in rows if row.get("function") == function]
    return max(own, key=lambda row: row["total"])["name"]


def has_maglev(node):
    option = "process.config.variables.v8_enable_maglev"
    return subprocess.check_output([node, "-p", option], text=True).strip() == "1"


class Checks:
    @pytest.mark.parametrize("tier", TIER_FLAGS)
    def test_each_tier_shows_the_chain_with_its_lines(self, node, tmp_path, tier):
        if tier == "maglev" and not has_maglev(node):
            skip_for_lack_of("a Node with Maglev")
        selection = record_steady(tmp_path, node, *TIER_FLAGS[tier], CHAIN)
        stacks = folded(*selection)
        chain = calls("steady", "repeat", "drive", "outer", "step", "inner")
        print(f"{tier}: {share(stacks, chain):.1%} show the chain")
        assert_share(stacks, f"^_start;.*;node::Start.*{chain}")
        for function in ("outer", "step", "inner"):
            assert hottest_line(selection, function) == f"{CHAIN}:{line_of('in ' + function)}"
        if tier != "default":
            assert (share(stacks, r"inner_\[j\];Builtins_\w+Handler") > 0.5) == (
                tier == "interpreter"
            )
            assert (share(stacks, r"(outer|step|inner)_\[i\]") > 0.5) == (
                tier in ("maglev", "turbofan")
            )

    @pytest.mark.parametrize("tier", ["default", "interpreter"])
    @pytest.mark.parametrize("flag", ["--no-bpf", "--unwind=user"])
    def test_stacks_that_user_space_walks_show_the_chain(self, node, tmp_path, flag, tier):
        stacks = folded(*record_steady(tmp_path, node, *TIER_FLAGS[tier], CHAIN, flags=[flag]))
        assert_share(stacks, "^_start;.*" + calls("drive", "outer", "step", "inner"))

    @pytest.mark.parametrize(
        "shape, pattern",
        [
            (
                "reentry",
                calls("callsOut")
                + ".*;v8::Script::Run.*"
                + calls("inScript", "calledBack", "spin"),
            ),
            ("native", calls("hashes", "update") + ".*;node::crypto::"),
            ("builtins", calls("repeat", "maps")),
            ("regexp", calls("matches", "(regexp)")),
            ("wasm", calls("counts") + r".*;count_\[j\]"),
            ("deep", calls("dives") + f"({calls('descend')}){{990,1001}}" + calls("spin")),
            (
                "names",
                calls("builds", "Built", "generates", "holder.größe𝒳")
                + r";\(anonymous shapes.js:\d+\)",
            ),
        ],
        ids=lambda value: value if value.isalpha() else "",
    )
    def test_frames_mix_in_their_true_order(self, node, tmp_path, shape, pattern):
        selection = record_steady(tmp_path, node, SHAPES, shape)
        assert_share(folded(*selection), f"^_start;.*{pattern}", 0.9)
        if shape == "names":
            assert hottest_line(selection, "holder.größe𝒳") == "/made up/ü.js:104"

    @pytest.mark.parametrize("kind", ["linked", "inline"])
    def test_a_minified_bundle_has_its_sources_names_and_lines(self, node, tmp_path, kind):
        sources, bundle = WORKLOADS / "bundled", tmp_path / "dist" / "main.js"
        flags = ("--bundle", "--minify", "--platform=node", "--charset=utf8", f"--sourcemap={kind}")
        esbuild = ROOT / "web/node_modules/.bin/esbuild"
        subprocess.run([esbuild, sources / "main.ts", *flags, f"--outfile={bundle}"], check=True)
        selection = record_steady(tmp_path, node, bundle)
        assert_share(folded(*selection), calls("serveRequest", "checkOut", "totalPrice"), 0.9)
        for function, file in (("checkOut", "main.ts"), ("totalPrice", "prices.ts")):
            line = line_of(f"in {function}", sources / file)
            assert hottest_line(selection, function) == f"{sources / file}:{line}"

    def test_a_worker_thread_is_read(self, node, tmp_path):
        stacks = folded(record(tmp_path, node, SHAPES, "worker"), "--focus", "^inWorker$")
        assert sum(stacks.values()) > 0.75e9
        assert_share(stacks, ";node::worker::Worker::Run.*" + calls("repeat", "inWorker", "spin"))

    def test_reused_addresses_never_get_a_stale_name(self, node, tmp_path):
        command = (node, "--expose-gc", "--no-compilation-cache", SHAPES, "churn")
        stacks = folded(*record_steady(tmp_path, *command))
        numbers = {stack: set(re.findall(r";calle[er](\d+)_", stack)) for stack in stacks}
        assert [stack for stack, found in numbers.items() if len(found) > 1] == []
        assert len(set().union(*numbers.values())) >= 8

    def test_other_types_have_javascript_frames(self, node, tmp_path):
        flags = ("-t", "offcpu,faults,alloc")
        recording = record(tmp_path, node, SHAPES, "waits", flags=flags)
        for kind, native, function in [
            ("offcpu", "FutexEmulation::Wait", "sleeps"),
            ("faults", "Fill", "touches"),
            ("alloc", "CreateUnsafeArrayBuffer|ArrayBufferAllocator", "touches"),
        ]:
            stacks = folded(recording, "-t", kind, "--focus", native)
            assert_share(stacks, "^_start;.*" + calls("waits", function), 0.8)

    def test_a_thread_that_never_wakes_is_read(self, node, tmp_path):
        require("bpf")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with running(node, SHAPES, "blocked", **pipes) as process:
            process.stdout.readline()
            path = tmp_path / "blocked.pilot"
            pilotlight("record", "-o", path, "-t", "offcpu", "-d", "2s", "-p", process.pid)
        stacks = folded(path, "-t", "offcpu", "--where", f'{{tid="{process.pid}"}}')
        assert_share(
            stacks, calls("blocked", "readsForever", "readSync") + ".*;node::fs::Read", 0.8
        )
