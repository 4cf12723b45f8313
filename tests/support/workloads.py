"""Builds the programs in tests/workloads, once for each set of flags."""

import hashlib
import os
import subprocess

from support.cli import BUILD, ROOT

SOURCES = ROOT / "tests" / "workloads"
OPTIMISED = ("-O2", "-g", "-fomit-frame-pointer")


def build_workload(source, *flags, compiler=None, name=None):
    """The path of `source` built like a production program, with `flags` added."""
    path = SOURCES / source
    compiler = compiler or ("g++" if path.suffix == ".cc" else "gcc")
    command = [compiler, *OPTIMISED, f"-I{ROOT / 'src'}", str(path), "-pthread", *map(str, flags)]
    inputs = b"".join(file.read_bytes() for file in [path, *sorted(SOURCES.glob("*.h"))])
    folder = BUILD / "workloads" / hashlib.sha256(repr(command).encode() + inputs).hexdigest()[:12]
    program = folder / (name or path.stem)
    if not program.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = folder / f"{program.name}.{os.getpid()}"
        subprocess.run([*command, "-o", unfinished], check=True)
        unfinished.rename(program)
    return program
