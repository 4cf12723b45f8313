"""Runs the formatters, linters and type checkers. `./dev lint` and `./dev format` call it."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import layers
import tidy
import type_names

ROOT = Path(__file__).resolve().parent.parent
PYTHON = [sys.executable, "-m"]


def project_files() -> list[str]:
    listing = subprocess.check_output(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
    )
    return [name for name in listing.splitlines() if (ROOT / name).is_file()]


def ending(files: list[str], *suffixes: str) -> list[str]:
    return [name for name in files if name.endswith(suffixes)]


def passes(command: list[str], files: list[str]) -> bool:
    return not files or subprocess.run(command + files, cwd=ROOT).returncode == 0


def web_passes(script: str, files: list[str]) -> bool:
    if not any(name.startswith("web/") for name in files):
        return True
    return subprocess.run(["npm", "run", "--silent", script], cwd=ROOT / "web").returncode == 0


def rewrite(files: list[str]) -> dict[str, bool]:
    return {
        "clang-format": passes(["clang-format-19", "-i"], ending(files, ".c", ".cc", ".h")),
        "black": passes(PYTHON + ["black", "-q"], ending(files, ".py")),
        "web": web_passes("format", files),
    }


def check(files: list[str]) -> dict[str, bool]:
    native = ending(files, ".c", ".cc", ".h")
    python = ending(files, ".py")
    typed = [name for name in python if not name.startswith("tests/")]
    shell = [name for name in files if name in ("dev", ".ci/run") or name.endswith(".sh")]
    shell += ending(files, "/postinst", "/prerm", "/postrm")
    with ThreadPoolExecutor(1) as beside:  # The others take one core between them.
        tidied = beside.submit(tidy.check, ROOT, ending(files, ".cc", ".c"))
        return {
            "clang-format": passes(["clang-format-19", "--dry-run", "--Werror"], native),
            "layers": layers.check(ROOT, native),
            "type names": type_names.check(ROOT),
            "black": passes(PYTHON + ["black", "-q", "--diff", "--check"], python),
            "flake8": passes(PYTHON + ["flake8"], python),
            "mypy": passes(PYTHON + ["mypy", "--no-error-summary"], typed),
            "shellcheck": passes(["shellcheck"], shell),
            "web": web_passes("lint", files),
            "clang-tidy": tidied.result(),
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rewrite", action="store_true", help="format instead of checking")
    parser.add_argument("paths", nargs="*", help="files or folders; all if left out")
    arguments = parser.parse_args()
    files = [
        name
        for name in project_files()
        if not arguments.paths or any(Path(name).is_relative_to(path) for path in arguments.paths)
    ]
    results = rewrite(files) if arguments.rewrite else check(files)
    failed = [name for name, passed in results.items() if not passed]
    print(f"{', '.join(failed)} failed" if failed else f"{len(files)} files are in order")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
