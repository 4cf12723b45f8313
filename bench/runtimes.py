"""What profiling each language costs at 99 Hz, beside py-spy and async-profiler.

Each program in languages/ runs 32 frames deep. In its mode `pause` it reads the clock in a loop and
reports the gaps, as pause.c does. In `work` it uses its standard library, so that stacks vary.
The overhead is 99 times the sum of the pause and the profiler's own CPU time for one sample.
"""

import json
import platform
import re
import shutil
import statistics
import subprocess
import sys
import zipfile
from pathlib import Path

from bench.cpu_sampling import steady_cost
from bench.harness import PEERS, PILOTLIGHT, ROOT, Command, Report, measure

PROGRAMS = ROOT / "bench" / "languages"
ASYNC_PROFILER_VERSION = "4.1"
RATE = 99
FREQUENCY = 4999  # So that the profiler's gaps far outnumber the machine's own.
ROUNDS = 3


def gap_nanos(command: Command, figure: str, seconds: int) -> int:
    output = measure([*command, "pause", str(seconds)]).stdout
    found = re.search(rf"{figure}_ns=(\d+)", output)
    assert found, output
    return int(found[1])


def pause_micros(command: Command) -> float:
    return statistics.median(gap_nanos(command, "median", 1) for _ in range(ROUNDS)) / 1000


def stalled_percent(command: Command) -> float:
    return statistics.median(gap_nanos(command, "total", 2) for _ in range(ROUNDS)) / 2e9 * 100


def percent_at_rate(micros_per_sample: float) -> float:
    return micros_per_sample * RATE / 1e6 * 100


def our_micros_per_sample(command: Command, recording: Path) -> float:
    micros, managed = steady_cost([*command, "work", "11"], recording, warm_up=5)
    if not any(name.endswith("work") for name in managed):
        raise RuntimeError(f"the runtime was not read, so its cost is unknown: {command}")
    return micros


def report_ours(report: Report, language: str, program: Command, recording: Path) -> None:
    def recorded(frequency: int) -> Command:
        return [PILOTLIGHT, "record", "-F", str(frequency), "-o", recording, "--", *program]

    pause = pause_micros(recorded(FREQUENCY))
    # At a lower rate fewer stacks repeat, as in real use.
    own = our_micros_per_sample(recorded(999), recording)
    report.figure(f"{language}: pause", pause, "µs")
    report.figure(f"{language}: user-space CPU a sample", own, "µs")
    report.figure(f"{language}: overhead at {RATE} Hz", percent_at_rate(pause + own), "%", 0.5)


def find_py_spy() -> Path | None:
    if installed := shutil.which("py-spy"):
        return Path(installed)
    prefix = PEERS / "py-spy"
    if not prefix.exists() and shutil.which("micromamba"):
        measure(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "py-spy"])
    return prefix / "bin" / "py-spy" if prefix.exists() else None


def find_async_profiler() -> Path:
    jar = PEERS / f"async-profiler-{ASYNC_PROFILER_VERSION}.jar"
    if not jar.exists():
        artifact = f"-Dartifact=tools.profiler:async-profiler:{ASYNC_PROFILER_VERSION}"
        command = ["mvn", "-q", "-B", "dependency:copy", artifact, f"-DoutputDirectory={PEERS}"]
        subprocess.run(command, check=True)
    machine = "arm64" if platform.machine() == "aarch64" else "x64"
    with zipfile.ZipFile(jar) as archive:
        return Path(archive.extract(f"linux-{machine}/libasyncProfiler.so", PEERS))


def report_py_spy(report: Report, python: Command, scratch: Path) -> None:
    """It stops the program for too long to be run faster, so all the gaps are added up instead."""
    py_spy = find_py_spy()
    if py_spy is None:
        print("  py-spy is left out: neither it nor micromamba is on PATH")
        return
    flags: Command = ["--native", "-r", str(RATE), "-f", "raw", "-o", scratch / "py-spy.txt"]
    # It can fail at the very end, on finding that its child is gone.
    spied: Command = ["sh", "-c", '"$@"; true', "sh", py_spy, "record", *flags, "--", *python]
    stalled = stalled_percent(spied) - stalled_percent(python)
    report.figure(f"Python: py-spy --native at {RATE} Hz, its pauses alone", stalled, "%")


def report_async_profiler(report: Report, java: Command, scratch: Path) -> None:
    """All its work is done in the pause."""
    options = f"start,event=cpu,interval={10**9 // FREQUENCY},file={scratch / 'java.collapsed'}"
    pause = pause_micros([java[0], f"-agentpath:{find_async_profiler()}={options}", *java[1:]])
    report.figure("Java: async-profiler's pause", pause, "µs")
    report.figure(f"Java: async-profiler's overhead at {RATE} Hz", percent_at_rate(pause), "%")


def build_dotnet(scratch: Path) -> Command:
    """With the compiler alone, which needs no network."""
    prefix = PEERS / "dotnet"
    root, program = prefix / "lib" / "dotnet", scratch / "Load.dll"
    if not root.exists():
        measure(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "dotnet-sdk=10"])
    host: Command = ["env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", root / "dotnet"]
    (compiler,) = root.glob("sdk/*/Roslyn/bincore/csc.dll")
    libraries = [f"-r:{file}" for file in root.glob("packs/*NETCore.App.Ref/*/ref/*/*.dll")]
    flags = ["-optimize", "-debug:portable", f"-out:{program}"]
    measure([*host, compiler, *flags, *libraries, PROGRAMS / "Load.cs"])
    options = {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    return [*host, program]


def run(report: Report, scratch: Path) -> None:
    measure(["javac", "-d", scratch, PROGRAMS / "Load.java"])
    python: Command = [sys.executable, PROGRAMS / "load.py"]
    java: Command = ["java", "-cp", scratch, "Load"]
    recording = scratch / "runtime.pilot"
    report_ours(report, "Python", python, recording)
    report_py_spy(report, python, scratch)
    report_ours(report, "Java", java, recording)
    report_async_profiler(report, java, scratch)
    report_ours(report, "Node", ["node", PROGRAMS / "load.js"], recording)
    report_ours(report, "Ruby", ["ruby", PROGRAMS / "load.rb"], recording)
    report_ours(report, "PHP", ["php", PROGRAMS / "load.php"], recording)
    report_ours(report, ".NET", build_dotnet(scratch), recording)
