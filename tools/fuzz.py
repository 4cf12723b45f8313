"""Fuzzes our parsers with libFuzzer, under the address and behaviour sanitizers.

What it learns stays in build-fuzz/corpus, so short runs add up. An input that breaks a reader of
profiles is saved in src/formats/testing/findings, where the unit tests replay it. One that breaks
another parser is saved in build-fuzz/findings, to be made into a unit test.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tidy import Group, make_groups

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-fuzz"
HISTORY = BUILD / "history.tsv"
SRC = ROOT / "src"
TESTING = SRC / "formats" / "testing"

COMPILER = "clang++-19"
FLAGS = ["-std=c++23", "-O1", "-gline-tables-only", "-Isrc", "-ffunction-sections"]
FLAGS += ["-D_GLIBCXX_ASSERTIONS", "-fno-sanitize-recover=all"]
NOT_NEEDED = re.compile(r"_test|_bench|_fuzz|testing/|formats/.*(write|whole_values|svg/)")
MAX_INPUT_BYTES = 32_768
MAX_CPU_SECONDS_PER_INPUT = 10

BASE = "base/*.cc"
MODEL = (
    "profile/batch.cc profile/dictionary.cc profile/frame.cc profile/profile_builder.cc"
    " profile/type.cc"
)
QUERIES = (
    "profile/selector.cc profile/names.cc profile/translator.cc profile/batch_codec.cc",
    "profile/dictionary_codec.cc",
)
KERNEL_SYMBOLS = "symbols/kernel_symbols.cc symbols/elf/demangle.cc"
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
        return re.findall(r'(?:^ {4,6}|\}, +)\{"(\w+)"', listing, re.MULTILINE)


FORMATS = Fuzzer(
    "formats/read_fuzz.cc",
    (MODEL, *QUERIES, UNWIND, KERNEL_SYMBOLS, "formats/**/*.cc"),
    "deflate zstd simdjson re2 iberty",
    listed_in="formats/testing/exercise.h",
)
NET = "net/url.cc net/message.cc net/multipart.cc net/grpc.cc net/status.cc"
SESSIONS = "net/*_session.cc net/connection.cc net/stream.cc net/socket.cc net/peer.cc net/tls.cc"
FUZZERS = [
    FORMATS,
    Fuzzer("profile/profile_fuzz.cc", (MODEL, *QUERIES), "re2"),
    Fuzzer("runtimes/jit/jit_fuzz.cc", ("runtimes/jit/[cpr]*.cc **/jit_dump.cc",)),
    Fuzzer("store/store_fuzz.cc", ("store/**/chunk.cc store/**/compression.cc",), "zstd"),
    Fuzzer("net/net_fuzz.cc", (NET, SESSIONS), "nghttp2 ssl crypto"),
    Fuzzer(
        "cli/cli_fuzz.cc",
        (NET, "**/config_file.cc **/text/lines.cc **/spool_directory.cc remote/scraper.cc"),
    ),
    Fuzzer(
        "capture/process/process_fuzz.cc",
        (KERNEL_SYMBOLS, "capture/process/[is]*.cc symbols/code_mapping.cc"),
        "iberty",
    ),
    Fuzzer(
        "runtimes/runtimes_fuzz.cc",
        (
            UNWIND,
            "runtimes/[deprs]*.cc",
            "runtimes/[pglr]*/*.cc",
            "runtimes/hotspot/*.cc",
            "runtimes/v8/*.cc",
            "symbols/x86/*.cc",
        ),
        "Zydis simdjson",
    ),
    Fuzzer(
        "runtimes/debug_files_fuzz.cc",
        (
            "runtimes/[deprs]*.cc",
            "runtimes/v8/*.cc",
            "runtimes/dotnet/*.cc symbols/code_mapping.cc",
        ),
        "deflate simdjson",
    ),
    Fuzzer(
        "server/server_fuzz.cc",
        (MODEL, *QUERIES, NET, "**/parameters.cc **/type_id.cc"),
        "re2",
    ),
    Fuzzer(
        "symbols/symbols_fuzz.cc",
        (
            UNWIND,
            "symbols/[aefgix]*/*.cc symbols/dwarf/*.cc",
            "symbols/image_header.cc symbols/runtime_symbols.cc symbols/artifact_builder.cc",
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
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:  # Warnings are the ordinary build's business.
        sys.exit(done.stderr)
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
    # A parser shares its files with code that it never calls, and whose needs are not built.
    link += ["-Wl,--unresolved-symbols=ignore-all"]
    libraries = [f"-l{name}" for name in ("fmt", "xxhash", *fuzzer.libraries.split())]
    linked = fuzzer.program().with_suffix(".new")  # The last build may be running.
    subprocess.run([COMPILER, *link, *objects, *libraries, "-o", str(linked)], check=True)
    linked.replace(fuzzer.program())


def build_elf_seeds(corpus: Path) -> None:
    programs = SRC / "symbols" / "testing" / "programs"
    small = ["-O2", "-shared", "-fPIC", "-Wl,-z,noseparate-code,-z,norelro,-z,noexecstack"]
    for source in ["inlined.c", "go_table.s"] + ["frames_x86.s"] * (os.uname().machine == "x86_64"):
        command = ["cc", *small, str(programs / source), "-o", str(corpus / f"seed-{source}")]
        subprocess.run(command, check=True)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def append_to_history(target: str, cpu_seconds: float, wall_seconds: float, clean: bool) -> None:
    """One short write that appends, so runs at the same time cannot lose each other's lines."""
    with HISTORY.open("a") as history:
        outcome = "clean" if clean else "failed"
        history.write(f"{target}\t{cpu_seconds:.1f}\t{wall_seconds:.1f}\t{outcome}\n")


def time_since_last_finding(target: str) -> str:
    cpu_seconds = wall_seconds = 0.0
    for line in HISTORY.read_text().splitlines() if HISTORY.exists() else []:
        name, cpu, wall, outcome = line.split("\t")
        if name == target and outcome == "clean":
            cpu_seconds, wall_seconds = cpu_seconds + float(cpu), wall_seconds + float(wall)
        elif name == target:
            cpu_seconds = wall_seconds = 0.0
    return f"{cpu_seconds:.0f} s of CPU in {wall_seconds:.0f} s"


def run_fuzzer(target: str, *arguments: str, prefix: Sequence[str] = ()) -> tuple[bool, str]:
    """Whether it ended well, and its log."""
    corpus = BUILD / "corpus" / target
    done = subprocess.run(
        [*prefix, str(TARGETS[target].program()), *arguments],
        env=os.environ | {"PILOTLIGHT_FUZZ_TARGET": target, "PILOTLIGHT_FUZZ_CORPUS": str(corpus)},
        capture_output=True,
        text=True,
        errors="replace",
    )
    return done.returncode == 0, done.stderr


def was_only_starved(target: str, log: str) -> bool:
    """libFuzzer times an input by the clock, which runs on while other work has the CPU."""
    saved = re.search(r"Test unit written to (\S+timeout-\w+)", log)
    limit = ["prlimit", f"--cpu={MAX_CPU_SECONDS_PER_INPUT}"]
    if not saved or not run_fuzzer(target, saved[1], prefix=limit)[0]:
        return False
    Path(saved[1]).unlink()
    return True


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
    options = [f"-max_total_time={seconds}", f"-max_len={MAX_INPUT_BYTES}", "-timeout=60"]
    options += ["-report_slow_units=3600", f"-artifact_prefix={findings}/{target}."]

    cpu_before, started = children_cpu_seconds(), time.monotonic()
    clean, log = run_fuzzer(target, *options, str(corpus), *seeds)
    spent = children_cpu_seconds() - cpu_before, time.monotonic() - started
    clean = clean or was_only_starved(target, log)
    append_to_history(target, *spent, clean)
    if not clean:
        lines = [line for line in log.splitlines() if not re.match(r"#\d+\t", line)]
        print(f"{target}: FAILED", *lines, sep="\n")
        return False
    runs, edges = [(0, 0), *re.findall(r"#(\d+)\s+\w+\s+cov: (\d+)", log)][-1]
    print(f"{target}: clean; {runs} runs, {edges} edges; {time_since_last_finding(target)} so far")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each parser; 0 only builds")
    parser.add_argument("--seeds", action="append", default=[], help="a folder of more inputs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="for building")
    parser.add_argument("--no-build", action="store_true", help="run the fuzzer as last built")
    parser.add_argument("--spent", action="store_true", help="only say how long each has run clean")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(TARGETS):
        parser.error(f"no parser {', '.join(unknown)}; choose from {', '.join(TARGETS)}")

    chosen = arguments.names or list(TARGETS)
    if arguments.spent:
        print(*(f"{name}: {time_since_last_finding(name)}" for name in chosen), sep="\n")
        return 0
    if not arguments.no_build:
        for fuzzer in dict.fromkeys(TARGETS[name] for name in chosen):
            build(fuzzer, arguments.jobs)
    if arguments.seconds == 0:
        return 0
    results = [fuzz(name, arguments.seconds, arguments.seeds) for name in chosen]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
