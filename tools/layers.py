"""Checks that includes between the folders of src/ run one way, as docs/architecture.md says."""

import re
from pathlib import Path

# What each folder may include, besides itself and base.
MAY_USE: dict[str, set[str]] = {
    "base": set(),
    "profile": set(),
    "unwind": set(),
    "symbols": {"profile", "unwind"},
    "heap": set(),
    "runtimes": {"profile", "unwind", "symbols"},
    "capture": {"profile", "unwind", "symbols", "heap", "runtimes"},
    "query": {"profile"},
    "analysis": {"profile"},
    "formats": {"profile", "analysis", "unwind", "symbols"},
    "reports": {"profile", "symbols", "query", "analysis", "formats"},
    "net": set(),
    "store": {"profile", "net"},
    "remote": {"profile", "formats", "net"},
    "server": {"profile", "query", "analysis", "formats", "reports", "net", "store", "remote"},
}
MAY_USE["daemon"] = set(MAY_USE)
MAY_USE["cli"] = set(MAY_USE)

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def check(root: Path, files: list[str]) -> bool:
    clean = True
    for name in files:
        top, folder, *_ = Path(name).parts
        if top != "src":
            continue
        for header in INCLUDE.findall((root / name).read_text()):
            used = header.split("/")[0]
            if used in MAY_USE and used not in MAY_USE[folder] | {folder, "base"}:
                print(f"{name}: src/{folder} may not include {header}")
                clean = False
    return clean
