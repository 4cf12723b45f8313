"""Fuzzes the readers of profiles with libFuzzer, under the address and behaviour sanitizers.

What it learns stays in build-fuzz/corpus, so short runs add up. An input that breaks a reader is
saved in src/formats/testing/findings, where the unit tests replay it.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import Group, make_groups

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-fuzz"
FUZZER = BUILD / "read_fuzz"
TESTING = ROOT / "src" / "formats" / "testing"

COMPILER = "clang++-19"
FLAGS = ["-std=c++23", "-O1", "-gline-tables-only", "-Isrc", "-ffunction-sections"]
FLAGS += ["-D_GLIBCXX_ASSERTIONS", "-fno-sanitize-recover=all"]
LIBRARIES = ["-lfmt", "-lxxhash", "-ldeflate", "-lzstd", "-lsimdjson"]
# The readers and what they stand on: far less to build than the whole program.
SOURCES = [
    "base/[bfhirt]*.cc",
    "profile/batch.cc",
    "profile/dictionary.cc",
    "profile/frame.cc",
    "profile/profile_builder.cc",
    "profile/type.cc",
    "unwind/*.cc",
    "symbols/kernel_symbols.cc",
    "symbols/elf/demangle.cc",
    "formats/**/*.cc",
]
NOT_NEEDED = re.compile(r"_test|_bench|testing/|write|whole_values|svg/")
LONGEST_INPUT = 32_768


def targets() -> list[str]:
    return re.findall(r'^ *\{"(\w+)"', (TESTING / "exercise.h").read_text(), re.MULTILINE)


def compile_group(group: Group) -> Path:
    """As one file: most of the time goes to the system's headers."""
    joined = BUILD / "-".join(group.sources[0].relative_to(ROOT / "src").parts)
    joined.write_text("".join(f'#include "{source}"\n' for source in group.sources))
    output = joined.with_suffix(".o")
    sanitize = "-fsanitize=fuzzer-no-link,address,undefined"
    command = ["ccache", COMPILER, *FLAGS, sanitize, "-c", str(joined), "-o", str(output)]
    subprocess.run(command, cwd=ROOT, check=True)
    return output


def build(jobs: int) -> None:
    found = {path for pattern in SOURCES for path in (ROOT / "src").glob(pattern)}
    sources = [path for path in found if not NOT_NEEDED.search(str(path.relative_to(ROOT)))]
    BUILD.mkdir(exist_ok=True)
    with ThreadPoolExecutor(jobs) as pool:
        groups = make_groups({source: () for source in sources})
        objects = [str(path) for path in pool.map(compile_group, groups)]
    link = ["-fsanitize=fuzzer,address,undefined", "-fuse-ld=mold", "-Wl,--gc-sections"]
    subprocess.run([COMPILER, *link, *objects, *LIBRARIES, "-o", str(FUZZER)], check=True)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target: str, seconds: int, seeds: list[str]) -> bool:
    corpus = BUILD / "corpus" / target
    findings = TESTING / "findings"
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    limits = [f"-max_total_time={seconds}", f"-max_len={LONGEST_INPUT}", "-timeout=60"]
    before = children_cpu_seconds()
    done = subprocess.run(
        [str(FUZZER), *limits, f"-artifact_prefix={findings}/{target}.", "-report_slow_units=60"]
        + [str(corpus), str(TESTING / "samples"), str(findings), *seeds],
        env=os.environ | {"PILOTLIGHT_FUZZ_TARGET": target},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        lines = [line for line in done.stderr.splitlines() if not re.match(r"#\d+\t", line)]
        print(f"{target}: FAILED", *lines, sep="\n")
        return False

    ledger = BUILD / "cpu_seconds.json"
    spent = json.loads(ledger.read_text()) if ledger.exists() else {}
    spent[target] = spent.get(target, 0) + children_cpu_seconds() - before
    ledger.write_text(json.dumps(spent))
    runs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", done.stderr)[-1]
    print(f"{target}: clean; {runs} runs, {edges} edges, {spent[target]:.0f} s of CPU so far")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(targets()))
    parser.add_argument("--seconds", type=int, default=600, help="for each reader; 0 only builds")
    parser.add_argument("--seeds", action="append", default=[], help="a folder of more profiles")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="for building")
    parser.add_argument("--no-build", action="store_true", help="run the fuzzer as last built")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(targets()):
        parser.error(f"no reader {', '.join(unknown)}; choose from {', '.join(targets())}")

    if not arguments.no_build:
        build(arguments.jobs)
    chosen = (arguments.names or targets()) if arguments.seconds > 0 else []
    results = [fuzz(name, arguments.seconds, arguments.seeds) for name in chosen]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
