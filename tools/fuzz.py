"""Fuzzes our parsers with libFuzzer, under the address and behaviour sanitizers.

What it learns stays in build-fuzz/corpus, so short runs add up. An input that breaks a reader of
profiles is saved in src/formats/testing/findings, where the unit tests replay it. One that breaks
another parser is saved in build-fuzz/findings, to be made into a unit test.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tidy import Group, make_groups

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-fuzz"
SRC = ROOT / "src"
TESTING = SRC / "formats" / "testing"

COMPILER = "clang++-19"
FLAGS = ["-std=c++23", "-O1", "-gline-tables-only", "-Isrc", "-ffunction-sections"]
FLAGS += ["-D_GLIBCXX_ASSERTIONS", "-fno-sanitize-recover=all"]
NOT_NEEDED = re.compile(r"_test|_bench|_fuzz|testing/|formats/.*(write|whole_values|svg/)")
LONGEST_INPUT = 32_768

BASE = "base/*.cc"
MODEL = (
    "profile/batch.cc profile/dictionary.cc profile/frame.cc profile/profile_builder.cc"
    " profile/type.cc"
)
QUERIES = (
    "profile/selector.cc profile/names.cc profile/translator.cc profile/batch_codec.cc",
    "profile/dictionary_codec.cc",
)
UNWIND = "unwind/*.cc"


@dataclass(frozen=True)
class Fuzzer:
    entry: str
    # The parsers and what they stand on: far less to build than the whole program. Each string of
    # patterns is compiled apart from the others, so fuzzers share the result.
    sources: tuple[str, ...]
    libraries: str = ""
    listed_in: str = ""  # If the entry does not list the targets itself.

    def program(self) -> Path:
        return BUILD / Path(self.entry).stem

    def targets(self) -> list[str]:
        listing = (SRC / (self.listed_in or self.entry)).read_text().split("FuzzTargets", 1)[1]
        return re.findall(r'^ {4,6}\{"(\w+)"', listing, re.MULTILINE)


FORMATS = Fuzzer(
    "formats/read_fuzz.cc",
    (MODEL, UNWIND, "symbols/kernel_symbols.cc symbols/elf/demangle.cc", "formats/**/*.cc"),
    "deflate zstd simdjson",
    listed_in="formats/testing/exercise.h",
)
NET = "net/url.cc net/message.cc net/multipart.cc net/grpc.cc net/status.cc"
FUZZERS = [
    FORMATS,
    Fuzzer("profile/profile_fuzz.cc", (MODEL, *QUERIES), "re2"),
    Fuzzer("capture/runtimes/jit/jit_fuzz.cc", ("capture/runtimes/jit/[cpr]*.cc **/jit_dump.cc",)),
    Fuzzer("store/store_fuzz.cc", ("store/**/chunk.cc store/**/compression.cc",), "zstd"),
    Fuzzer("net/net_fuzz.cc", (NET, "net/http1_codec.cc")),
    Fuzzer(
        "server/server_fuzz.cc",
        (MODEL, *QUERIES, NET, "server/proto/[jm]*.cc **/parameters.cc **/type_id.cc **/wire.cc"),
        "re2 simdjson",
    ),
    Fuzzer(
        "symbols/symbols_fuzz.cc",
        (
            UNWIND,
            "symbols/[efgix]*/*.cc symbols/dwarf/*.cc",
            "symbols/identity.cc symbols/landmarks.cc symbols/piece_builder.cc",
            "symbols/sandbox/confine.cc",
        ),
        "dw elf deflate zstd lzma seccomp iberty Zydis",
    ),
]
TARGETS = {target: fuzzer for fuzzer in FUZZERS for target in fuzzer.targets()}


def compile_group(group: Group) -> Path:
    """As one file: most of the time goes to the system's headers."""
    joined = BUILD / "-".join(group.sources[0].relative_to(SRC).parts)
    joined.write_text("".join(f'#include "{source}"\n' for source in group.sources))
    output = joined.with_suffix(".o")
    sanitize = "-fsanitize=fuzzer-no-link,address,undefined"
    command = ["ccache", COMPILER, *FLAGS, sanitize, "-c", str(joined), "-o", str(output)]
    subprocess.run(command, cwd=ROOT, check=True)
    return output


def groups_of(patterns: str) -> list[Group]:
    found = {path for pattern in patterns.split() for path in SRC.glob(pattern)}
    return make_groups(
        {path: () for path in found if not NOT_NEEDED.search(str(path.relative_to(SRC)))}
    )


def build(fuzzer: Fuzzer, jobs: int) -> None:
    groups = [group for patterns in (BASE, *fuzzer.sources) for group in groups_of(patterns)]
    groups.append(Group((), [SRC / fuzzer.entry], None))
    BUILD.mkdir(exist_ok=True)
    with ThreadPoolExecutor(jobs) as pool:
        objects = [str(path) for path in pool.map(compile_group, groups)]
    link = ["-fsanitize=fuzzer,address,undefined", "-fuse-ld=mold", "-Wl,--gc-sections"]
    libraries = [f"-l{name}" for name in ("fmt", "xxhash", *fuzzer.libraries.split())]
    subprocess.run([COMPILER, *link, *objects, *libraries, "-o", str(fuzzer.program())], check=True)


def build_elf_seeds(corpus: Path) -> None:
    programs = SRC / "symbols" / "testing" / "programs"
    small = ["-O2", "-shared", "-fPIC", "-Wl,-z,noseparate-code,-z,norelro"]
    for source in ["inlined.c"] + ["frames_x86.s"] * (os.uname().machine == "x86_64"):
        command = ["cc", *small, str(programs / source), "-o", str(corpus / f"seed-{source}")]
        subprocess.run(command, check=True)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target: str, seconds: int, seeds: list[str]) -> bool:
    corpus = BUILD / "corpus" / target
    fuzzer = TARGETS[target]
    findings = (TESTING if fuzzer is FORMATS else BUILD) / "findings"
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    if fuzzer is FORMATS:
        seeds = [str(TESTING / "samples"), str(findings), *seeds]
    if target == "elf":
        build_elf_seeds(corpus)
    limits = [f"-max_total_time={seconds}", f"-max_len={LONGEST_INPUT}", "-timeout=60"]
    before = children_cpu_seconds()
    done = subprocess.run(
        [str(fuzzer.program()), *limits, f"-artifact_prefix={findings}/{target}."]
        + ["-report_slow_units=60", str(corpus), *seeds],
        env=os.environ | {"PILOTLIGHT_FUZZ_TARGET": target, "PILOTLIGHT_FUZZ_CORPUS": str(corpus)},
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
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each parser; 0 only builds")
    parser.add_argument("--seeds", action="append", default=[], help="a folder of more inputs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="for building")
    parser.add_argument("--no-build", action="store_true", help="run the fuzzer as last built")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(TARGETS):
        parser.error(f"no parser {', '.join(unknown)}; choose from {', '.join(TARGETS)}")

    chosen = arguments.names or list(TARGETS)
    if not arguments.no_build:
        for fuzzer in dict.fromkeys(TARGETS[name] for name in chosen):
            build(fuzzer, arguments.jobs)
    if arguments.seconds == 0:
        return 0
    results = [fuzz(name, arguments.seconds, arguments.seeds) for name in chosen]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
