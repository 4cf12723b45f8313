"""Runs clang-tidy on the files that have changed since they last passed.

Most of its time goes to the system's headers, so files with the same flags are checked together,
as one that includes them all.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from layers import INCLUDE

CLANG_TIDY = "clang-tidy-19"
COMPILER = "clang++-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pilotlight-lint"
LARGEST_GROUP = 30

# A type, constant or function defined at the start of a line, as clang-format leaves them.
DEFINITION = re.compile(
    r"^(?:struct|class|enum class|enum|using) (\w+)|^[\w:][^=(\n]*[ *&](\w+)(?: =|[({;])",
    re.MULTILINE,
)
# These would change what the next file means.
LEAKS = re.compile(r"^(#define|using namespace (?!std::)|extern \"C\"|int main\()", re.MULTILINE)
DIAGNOSED = re.compile(r"^(/[^:]+):\d+:\d+: error: ", re.MULTILINE)


@dataclass
class Group:
    flags: tuple[str, ...]
    sources: list[Path]
    names: set[str] | None  # What its files define; None if no other may join.


@functools.cache
def direct_includes(root: Path, source: Path) -> list[Path]:
    names = INCLUDE.findall(source.read_text())
    candidates = (folder / name for name in names for folder in (root / "src", source.parent))
    return [path for path in candidates if path.is_file()]


def reached_from(root: Path, source: Path) -> list[Path]:
    reached = [source]
    for path in reached:
        reached.extend(header for header in direct_includes(root, path) if header not in reached)
    return reached


def marker(root: Path, source: Path, version: bytes) -> Path:
    """Exists if this tool passed this file and its headers, with these settings."""
    digest = hashlib.sha256(version)
    for path in reached_from(root, source) + [root / ".clang-tidy"]:
        digest.update(str(path.relative_to(root)).encode() + path.read_bytes())
    return PASSED / digest.hexdigest()


def flags_by_source(root: Path, build: Path, sources: list[Path]) -> dict[Path, tuple[str, ...]]:
    """What decides a file's meaning. Warnings are the compiler's business."""
    built = {
        Path(entry["file"]): shlex.split(entry["command"])
        for entry in json.loads((build / "compile_commands.json").read_text())
    }
    flags = {}
    for source in sources:
        words = [word for word in built.get(source, []) if word.startswith(("-I", "-D"))]
        if source.name.endswith(".bpf.c"):
            words += (build / "generated" / "bpf_flags.txt").read_text().split()
        standard = "-std=gnu++23" if source.suffix == ".cc" else "-std=gnu17"
        flags[source] = (standard, f"-I{root / 'src'}", *words)
    return flags


def make_groups(flags: dict[Path, tuple[str, ...]]) -> list[Group]:
    groups: list[Group] = []
    for source in sorted(flags):
        text = source.read_text()
        names = {kind or value for kind, value in DEFINITION.findall(text)}
        names.discard("kRegistration")
        if source.suffix != ".cc" or LEAKS.search(text):
            groups.append(Group(flags[source], [source], None))
            continue
        for group in groups:
            fits = group.flags == flags[source] and len(group.sources) < LARGEST_GROUP
            if fits and group.names is not None and group.names.isdisjoint(names):
                group.sources.append(source)
                group.names |= names
                break
        else:
            groups.append(Group(flags[source], [source], names))
    return sorted(groups, key=lambda group: -len(group.sources))


def run_together(command: list[str], arguments: list[str], sources: list[Path]) -> str:
    """The diagnostics, if any."""
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        for index, source in enumerate(sources):
            # Every command's file ends with a constant of this name.
            joined.write(f"#define kRegistration kRegistration{index}\n")
            joined.write(f'#include "{source}"  // NOLINT\n#undef kRegistration\n')
        joined.flush()
        checked = joined.name if len(sources) > 1 else str(sources[0])
        done = subprocess.run([*command, checked, *arguments], capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stdout or done.stderr or f"{command[0]} failed"


def faulty_files(diagnostics: str) -> set[Path]:
    return {Path(os.path.normpath(name)) for name in DIAGNOSED.findall(diagnostics)}


def without_clashes(flags: tuple[str, ...], sources: list[Path]) -> list[list[Path]]:
    """Parts that compile as one file. Finding that out costs a fraction of checking them."""
    if len(sources) == 1:
        return [sources]
    diagnostics = run_together([COMPILER, "-fsyntax-only", "-w"], list(flags), sources)
    if not diagnostics:
        return [sources]
    suspects = [source for source in sources if source in faulty_files(diagnostics)]
    if len(suspects) in (0, len(sources)):
        suspects = sources[: len(sources) // 2]
    others = [source for source in sources if source not in suspects]
    return without_clashes(flags, suspects) + without_clashes(flags, others)


def check(root: Path, files: list[str]) -> bool:
    build = Path(os.environ.get("PILOTLIGHT_BUILD_DIR", root / "build"))
    version = subprocess.check_output([CLANG_TIDY, "--version"])
    PASSED.mkdir(parents=True, exist_ok=True)
    markers = {root / name: marker(root, root / name, version) for name in files}
    tidy = [CLANG_TIDY, "--quiet", f"--config-file={root / '.clang-tidy'}"]

    def passes(flags: tuple[str, ...], sources: list[Path]) -> bool:
        diagnostics = run_together(tidy, ["--", *flags], sources)
        print(diagnostics, end="", flush=True)
        faulty = faulty_files(diagnostics)
        blamed = [source for source in sources if faulty & set(reached_from(root, source))]
        others_passed = blamed and "clang-diagnostic-" not in diagnostics
        for source in sources:
            if not diagnostics or (others_passed and source not in blamed):
                markers[source].touch()
        return not diagnostics

    def group_passes(group: Group) -> bool:
        parts = without_clashes(group.flags, group.sources)
        return all([passes(group.flags, part) for part in parts])

    changed = [source for source in markers if not markers[source].exists()]
    groups = make_groups(flags_by_source(root, build, changed))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(group_passes, groups)))
