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
    "labels": set(),
    "runtimes": {"profile", "unwind", "symbols"},
    "capture": {"profile", "unwind", "symbols", "heap", "runtimes"},
    "query": {"profile"},
    "analysis": {"profile"},
    "formats": {"profile", "analysis", "unwind", "symbols"},
    "terminal": set(),
    "page": set(),
    "reports": {"profile", "query", "analysis", "formats", "terminal", "page"},
    "net": set(),
    "kubernetes": {"profile", "net"},
    "store": {"profile", "net"},
    "remote": {"profile", "formats", "net", "reports"},
    "server": set("profile query analysis formats terminal reports page net store remote".split()),
}
MAY_USE["daemon"] = set(MAY_USE)
MAY_USE["cli"] = set(MAY_USE)

# The stages of src/capture, in the order that a sample passes them. Each may include those before
# it. The files at the top, which wire the stages together, may include all.
CAPTURE_STAGES = [
    "options.h",
    "model/",
    "sampling/",
    "sampling/perf/",
    "sampling/bpf/",
    "process/",
    "unwinding/",
    "batch/",
    "polling/",
    "waits/",
    "budget/",
]

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def capture_stage(path: str) -> int:
    """Of a path below src/capture. The longest prefix counts."""
    stages = [stage for stage in CAPTURE_STAGES if path.startswith(stage)]
    return CAPTURE_STAGES.index(max(stages, key=len)) if stages else len(CAPTURE_STAGES)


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
            elif header == "profile/source.h" and folder in ("analysis", "formats"):
                print(f"{name}: src/{folder} may not read a Source; src/query does")
                clean = False
            elif used == folder == "capture":
                own = capture_stage(name.removeprefix("src/capture/"))
                if capture_stage(header.removeprefix("capture/")) > own:
                    print(f"{name}: {header} belongs to a later stage of capture")
                    clean = False
    return clean
