"""Runs clang-tidy in parallel, skipping files that passed and have not changed since."""

import functools
import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from layers import INCLUDE

CLANG_TIDY = "clang-tidy-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pilotlight-lint"


@functools.cache
def direct_includes(root: Path, source: Path) -> list[Path]:
    candidates = (root / "src" / header for header in INCLUDE.findall(source.read_text()))
    return [path for path in candidates if path.is_file()]


def fingerprint(root: Path, source: Path, version: bytes) -> str:
    """Covers the tool, its settings, the file and the project headers that it reaches."""
    reached = [source]
    for path in reached:
        reached.extend(header for header in direct_includes(root, path) if header not in reached)
    settings = [folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(root)]
    digest = hashlib.sha256(version)
    for path in reached + [path for path in settings if path.is_file()]:
        digest.update(str(path.relative_to(root)).encode() + path.read_bytes())
    return digest.hexdigest()


def check(root: Path, files: list[str]) -> bool:
    build = Path(os.environ.get("PILOTLIGHT_BUILD_DIR", root / "build"))
    built = {entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())}
    version = subprocess.check_output([CLANG_TIDY, "--version"])
    PASSED.mkdir(parents=True, exist_ok=True)

    def command(source: Path) -> list[str]:
        common = [CLANG_TIDY, "--quiet", str(source)]
        # clang borrows a neighbour's flags for C++ that CMake does not build by default.
        if str(source) in built or source.is_relative_to(root / "src") and source.suffix == ".cc":
            return common + ["-p", str(build), "--extra-arg=-Wno-unknown-warning-option"]
        flags = ["-std=c++23" if source.suffix == ".cc" else "-std=gnu17", f"-I{root / 'src'}"]
        if source.name.endswith(".bpf.c"):
            flags += (build / "generated" / "bpf_flags.txt").read_text().split()
        return common + ["--"] + flags

    def passes(name: str) -> bool:
        marker = PASSED / fingerprint(root, root / name, version)
        if marker.exists():
            return True
        result = subprocess.run(command(root / name), capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        marker.touch()
        return True

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(passes, files)))
