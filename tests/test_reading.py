"""The reading commands on files: output, gates and refusals."""

import os
import pty
import random
import subprocess

import pytest

from support.cli import PILOTLIGHT, pilotlight, pilotlight_json, refusal
from support.wire import pprof

SHARES = {"parse": 0.3, "render": 0.25, "hash": 0.2, "send": 0.15, "log": 0.1}
HOSTILE = "evil\x1b[2J|`x`"


@pytest.fixture
def write(tmp_path):
    def write(name, counts):
        path = tmp_path / name
        path.write_text("".join(f"main;{stack} {count}\n" for stack, count in counts.items()))
        return path

    return write


def sampled(seed, traffic=1.0, **slower):
    chance = random.Random(seed)
    means = {name: 20000 * share * traffic * slower.get(name, 1) for name, share in SHARES.items()}
    return {name: round(chance.gauss(mean, mean**0.5)) for name, mean in means.items()}


def on_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment = {**inherited, "TERM": "xterm", **environment}
    subprocess.run([PILOTLIGHT, *arguments], stdout=theirs, env=environment, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        return screen.read(4096).decode()


def test_top_gives_intervals_and_ranks(write):
    top = pilotlight_json("top", write("a.folded", {"a": 600, "b": 400}))
    first = top["rows"][0]
    assert (top["total"], top["samples"], first["name"], first["self"]) == (1000, 1000, "a", 600)
    assert [round(first["self_share"][end], 2) for end in ("low", "high")] == [0.57, 0.63]
    assert first["rank"] == {"low": 1, "high": 1}


def test_a_table_fits_the_terminal_and_names_stay_text(write):
    wide = "namespace::" * 8 + "函数" * 9 + "<int, std::less<int>>(char const*)"
    path = write("a.folded", {wide: 600, HOSTILE: 400})
    plain = on_terminal("top", path, COLUMNS="60", NO_COLOR="1")
    assert "\x1b" not in plain and r"evil\x1b[2J" in plain
    columns = [len(line) + line.count("函") + line.count("数") for line in plain.splitlines()]
    assert 55 < max(columns) <= 60, plain
    assert "\x1b[1m" in on_terminal("top", path)
    piped = pilotlight("top", path).stdout
    assert wide in piped and "\x1b" not in piped


def test_an_empty_result_says_why(write):
    done = pilotlight("top", write("a.folded", {"a": 1}), "--focus", "absent", "--json")
    assert '"rows":[]' in done.stdout
    assert "focus" in done.stderr


@pytest.mark.parametrize(
    "arguments, status, hint",
    [
        (["top", "--where", "{a="], 2, "--where"),
        (["top", "--from", "yesterday"], 2, "15m"),
        (["top", "--focus", "("], 2, "--focus"),
        (["top", "--by", "colour"], 2, "label:NAME"),
        (["top", "--cpu-price", "$3"], 2, "0.04"),
        (["top", "-t", "heap"], 1, "samples"),
        (["history", "--by", "function"], 2, "--focus"),
        (["diff"], 2, "--base-where"),
        (["diff", "--base-where", '{host="none"}'], 1, "the base: no sample"),
        (["diff", "--fail-above", "5"], 2, "1%"),
        (["annotate", "absent"], 1, "top -n 0"),
        (["annotate", "pars"], 2, "parse_body or parse_head"),
    ],
)
def test_refusals(write, arguments, status, hint):
    path = write("a.folded", {"parse_head": 1, "parse_body": 2})
    assert hint in refusal(arguments[0], path, *arguments[1:], status=status)


def test_gates(write):
    base = write("base.folded", sampled(1))
    busier = write("busier.folded", sampled(2, traffic=1.3))
    slower = write("slower.folded", sampled(3, hash=1.25))
    pilotlight("diff", base, busier, "--fail-above", "1%")
    assert "+30" in pilotlight("diff", base, busier, "--fail-overall", "5%", status=3).stderr
    assert "hash" in pilotlight("diff", base, slower, "--fail-above", "1%", status=3).stderr
    pilotlight("diff", base, slower, "--fail-above", "10%", "--fail-overall", "10%")


def test_several_runs_a_side(write):
    base = [write(f"base{seed}.folded", sampled(seed)) for seed in range(3)]
    new = [write(f"new{seed}.folded", sampled(seed, send=1.5)) for seed in range(3, 5)]
    diff = pilotlight_json("diff", *base, "--vs", *new)
    assert [row["name"] for row in diff["rows"] if row["verdict"] != "unclear"] == ["send"]
    assert diff["overall"]["low"] < 0.075 < diff["overall"]["high"]


def test_markdown_keeps_a_name_in_its_cell(write):
    base = write("base.folded", sampled(1))
    new = write("new.folded", {**sampled(2), HOSTILE: 900})
    text = pilotlight("diff", base, new, "--markdown").stdout
    assert r"| `` evil\x1b[2J\|`x` `` | **more** | new |" in text


def test_differences_are_shown_where_their_noise_is_unknown(tmp_path):
    heaps = {"old": {"cache": 458 << 20, "parse": 1 << 20}, "new": {"parse": 1 << 20}}
    for name, held in heaps.items():
        samples = [(f"main;{function}", [size]) for function, size in held.items()]
        (tmp_path / name).write_bytes(pprof(["inuse_space/bytes"], samples, ("space", "bytes")))
    text = pilotlight("diff", tmp_path / "old", tmp_path / "new").stdout
    assert "1 of 2 rows differ; how much of that is noise is unknown" in text
    assert "gone" in text and "458 MiB" in text
