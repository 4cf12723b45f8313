"""Runs the benchmarks named on the command line, or all of them."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import bench
from bench.harness import Report


def benchmarks() -> dict[str, ModuleType]:
    names = [found.name for found in pkgutil.iter_modules(bench.__path__)]
    modules = {name: importlib.import_module(f"bench.{name}") for name in names if name[0] != "_"}
    return {name: module for name, module in modules.items() if hasattr(module, "run")}


def main() -> int:
    known = benchmarks()
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--list", action="store_true", help="name the benchmarks and stop")
    parser.add_argument("names", nargs="*", metavar="NAME")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark {', '.join(unknown)}; choose from {', '.join(known)}")

    report = Report()
    for name in arguments.names or known:
        print(f"\n{name}: {(known[name].__doc__ or '').splitlines()[0]}", flush=True)
        if not arguments.list:
            with tempfile.TemporaryDirectory(prefix="pilotlight-bench-") as scratch:
                known[name].run(report, Path(scratch))
    if report.missed:
        print(f"\nMissed targets: {'; '.join(report.missed)}")
    return 1 if report.missed else 0


if __name__ == "__main__":
    sys.exit(main())
