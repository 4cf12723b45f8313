"""javac on the JDK's own XML parser, with async-profiler watching the same run."""

import math
import re
import subprocess
import zipfile
from collections import Counter

import pytest

from support.capture import assert_share, folded, record
from support.conda import ENVIRONMENTS, conda_prefix

ASYNC_PROFILER = "4.1"
SOURCES = "java.xml/com/sun/org/apache/xerces/internal/impl/"
INTERVAL_NANOS = 1_000_000
JAVA_FRAME = re.compile(r"([\w$/]+\.[\w$./<>]+)_\[[ji01]\]")


@pytest.fixture(scope="module")
def agent():
    jar = ENVIRONMENTS / f"async-profiler-{ASYNC_PROFILER}.jar"
    if not jar.exists():
        artifact = f"-Dartifact=tools.profiler:async-profiler:{ASYNC_PROFILER}"
        command = [
            "mvn",
            "-q",
            "-B",
            "dependency:copy",
            artifact,
            f"-DoutputDirectory={ENVIRONMENTS}",
        ]
        subprocess.run(command, check=True)
    with zipfile.ZipFile(jar) as archive:
        return archive.extract("linux-x64/libasyncProfiler.so", jar.with_suffix(""))


def javac(jdk, folder, *flags):
    with zipfile.ZipFile(jdk / "lib/src.zip") as archive:
        names = [name for name in archive.namelist() if name.startswith(SOURCES)]
        sources = [archive.extract(name, folder) for name in names if name.endswith(".java")]
    patch = ("--patch-module", f"java.xml={folder / 'java.xml'}")
    return (jdk / "bin/javac", *flags, "-nowarn", *patch, "-d", folder / "classes", *sources)


def by_innermost_method(stacks):
    """The profilers name stubs and the VM's frames differently, so those count for their caller."""
    counts = Counter()
    for stack, samples in stacks:
        methods = [found for found in map(JAVA_FRAME.fullmatch, stack.split(";")) if found]
        if methods:
            counts[methods[-1][1].replace("/", ".")] += samples
    return counts


@pytest.mark.parametrize("version", [17, 21, 25])
def test_stacks_are_whole(tmp_path, version):
    jdk = conda_prefix(f"openjdk={version}") / "lib/jvm"
    stacks = folded(record(tmp_path, *javac(jdk, tmp_path), timeout=600))
    in_java = Counter({stack: value for stack, value in stacks.items() if "_[j]" in stack})
    assert_share(stacks, r"^(?!\[cut)", 0.98)
    assert_share(in_java, r"^(?!\[cut)(?!.*\[unknown Java)", 0.98)


def test_the_top_ten_agree_with_async_profiler(tmp_path, agent):
    jdk = conda_prefix("openjdk=21") / "lib/jvm"
    output = tmp_path / "peer.folded"
    options = f"start,event=cpu,interval={INTERVAL_NANOS},ann,collapsed,file={output}"
    command = javac(jdk, tmp_path, f"-J-agentpath:{agent}={options}")
    # Its signal handler, and the writing of its file at the end, are no part of javac.
    stacks = folded(record(tmp_path, *command, timeout=600), "--ignore", "signalHandler|VMDeath")
    ours = by_innermost_method((stack, nanos / INTERVAL_NANOS) for stack, nanos in stacks.items())
    lines = (line.rsplit(" ", 1) for line in output.read_text().splitlines())
    theirs = by_innermost_method((stack, int(count)) for stack, count in lines)

    disagreeing = []
    for name in {name for counts in (ours, theirs) for name, _ in counts.most_common(10)}:
        shares = [counts[name] / counts.total() for counts in (ours, theirs)]
        error = math.sqrt(sum(shares) / 2 * (1 / ours.total() + 1 / theirs.total()))
        print(f"{shares[0]:.2%} {shares[1]:.2%} ±{1.96 * error:.2%} {name}")
        if abs(shares[0] - shares[1]) > 3.3 * error:  # 1% for all of them together.
            disagreeing.append(name)
    assert not disagreeing
