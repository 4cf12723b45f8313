"""The page on a million distinct stacks, beside speedscope, and the size of its bundle."""

import gzip
import json
import random
from pathlib import Path
from typing import TextIO

from bench.harness import BUILD, ROOT, Report, measure

STACKS = 1_000_000
FUNCTIONS = 5_000


def write_stacks(out: TextIO, prefix: str, count: int, chance: random.Random) -> None:
    """Writes `count` distinct stacks that begin with `prefix`, split unevenly as real ones are."""
    if count == 1:
        out.write(f"{prefix} {int(chance.paretovariate(1.5))}\n")
        return
    cuts = sorted(chance.sample(range(1, count), min(count - 1, chance.randint(1, 5))))
    callees = chance.sample(range(FUNCTIONS), len(cuts) + 1)
    for callee, start, end in zip(callees, [0, *cuts], [*cuts, count]):
        write_stacks(out, f"{prefix};fn_{callee}", end - start, chance)


def run(report: Report, scratch: Path) -> None:
    assets = [BUILD / "page" / name for name in ("index.html", "app.js", "app.css", "icon.svg")]
    size = sum(len(gzip.compress(path.read_bytes())) for path in assets)
    report.figure("the page, gzipped", size / 1000, "KB", at_most=200)

    profile = scratch / "million.folded"
    with profile.open("w") as out:
        write_stacks(out, "main", STACKS, random.Random(1))
    times = json.loads(measure(["node", ROOT / "web/bench/first_picture.js", profile]).stdout)
    ours, theirs = times["pilotlight"], times["speedscope"]
    report.figure("a million stacks: size of the file", profile.stat().st_size / 1e6, "MB")
    report.figure("first picture: pilotlight view, from its start", ours["first"] / 1000, "s")
    report.figure("first picture: speedscope, from its loaded page", theirs["first"] / 1000, "s")
    report.figure(
        "first picture: ours over speedscope's", ours["first"] / theirs["first"], at_most=0.5
    )
    report.figure("zoom: median time between frames", ours["frame"], "ms")
    report.figure("zoom: longest time until the trimmed detail is drawn", ours["detail"], "ms")
