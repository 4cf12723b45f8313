"""What `up -t cpu` costs on a machine that 200 processes of 20 programs keep busy.

All of them are always runnable, so each is sampled rarely and with cold caches. They and the
profiler have a PID namespace to themselves, which also ends them. The timer interrupt itself is
in no account; `./dev bench cpu_sampling` measures it.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from bench.footprint import Memory, Up, resident_bytes, timing_bpf_programs
from bench.harness import PILOTLIGHT, ROOT, Report, measure

COPIES = 10
# Reading each binary once is no part of the steady state. It is over when the workers fall idle.
IDLE_WORKERS_SECONDS = 15
LONGEST_WARM_UP_SECONDS = 300
STEADY_SECONDS = 60
CHROMIUM_SECONDS = 20
MEMORY_BUDGET_MB = 256
MB = 1 << 20

# Each runs for ever. $N is the copy's number.
PROGRAMS = [
    "base64 /dev/urandom",
    "bash -c 'while :; do words=(a b $RANDOM); text=${words[*]//1/one}; done'",
    "bzip2 -c </dev/urandom",
    "cmake -P loop.cmake",
    "dash -c 'while :; do n=$((n + 1)); echo ${n%0}; done'",
    "grep -acE '(ab|[0-9]x){9}z' /dev/urandom",
    "gzip -c </dev/urandom",
    """mawk 'BEGIN { for (;;) seen[int(rand() * 1e4)] = sprintf("%d", ++n) }'""",
    "node -e 'for (let n = 0; ; n++) JSON.parse(JSON.stringify({n, text: `${n}`.repeat(9)}))'",
    "od -t x2 /dev/urandom",
    "openssl speed -seconds 9999 -evp aes-128-gcm",
    r"""perl -e 'for (;;) { $seen{int rand 1e4} = join "-", sort split //, rand }'""",
    """python3 -c 'import json\nwhile True: json.loads(json.dumps(sorted(map(str, range(99)))))'""",
    "redis-server --port 0 --unixsocket r$N --save ''",
    "sh -c 'until [ -S r$N ]; do sleep 1; done; exec redis-benchmark -s r$N -l -t set,get'",
    "sed 's/[a-f]*x/y/g' /dev/urandom",
    "seq -f %g inf",
    "sha256sum /dev/zero",
    """sqlite3 :memory: "SELECT max(hex(value) || printf('%d', value)) FROM generate_series(1)" """,
    "xz -1 -c </dev/urandom",
]
CMAKE_LOOP = (
    'while(1)\nstring(RANDOM text)\nstring(REGEX REPLACE "[a-f]" "" text ${text})\nendwhile()'
)
BUSY_PAGE = """<body><script>
setInterval(() => {
  document.body.innerHTML = Array.from({length: 300}, () => `<p>${Math.random()}</p>`).join("");
}, 0);
</script>"""
# It is given no way to reach any host.
CHROMIUM = (
    "chromium --headless --no-sandbox --disable-background-networking --user-data-dir=chromium"
    " --host-resolver-rules='MAP * ~NOTFOUND' --remote-debugging-port=0 file://$PWD/busy.html"
)


def start(command: str, scratch: Path, niceness: int, copy: int = 0) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        f"exec nice -n {niceness} {command}",
        shell=True,
        cwd=scratch,
        env=os.environ | {"N": str(copy), "HOME": str(scratch)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def largest_memory(up: Up, seconds: int) -> Memory:
    end = time.monotonic() + seconds
    seen = []
    while time.monotonic() < end:
        seen.append(up.memory())
        time.sleep(0.25)
    return max(seen, key=lambda memory: memory.total)


def ask(scratch: Path, command: str, *flags: str) -> dict[str, float]:
    answer = measure([PILOTLIGHT, command, scratch / "data", "--json", *flags])
    return dict(json.loads(answer.stdout))


def measure_warm_up(report: Report, up: Up) -> None:
    began, spent = time.monotonic(), -1.0
    peak = 0
    while time.monotonic() - began < LONGEST_WARM_UP_SECONDS:
        peak = max(peak, largest_memory(up, IDLE_WORKERS_SECONDS).total)
        before, spent = spent, up.cpu_seconds()["workers"]
        if spent == before:
            break
    report.figure("warm-up, from an empty cache", time.monotonic() - began, "s")
    report.figure("  CPU time of the workers", spent, "s")
    report.figure("  memory, at most", peak / MB, "MB", at_most=MEMORY_BUDGET_MB)


def measure_steady_state(report: Report, up: Up, scratch: Path) -> None:
    with timing_bpf_programs():
        began, before = time.time(), up.cpu_seconds()
        memory = largest_memory(up, STEADY_SECONDS)
        ended, after = time.time(), up.cpu_seconds()
    machine_seconds = (ended - began) * (os.cpu_count() or 1)
    percents = {part: 100 * (after[part] - before[part]) / machine_seconds for part in after}
    report.figure("share of the machine", sum(percents.values()), "%", at_most=0.3)
    for part, percent in percents.items():
        report.figure(f"  {part}", percent, "%")

    check = ask(scratch, "check", "--from", str(int(began)), "--to", str(int(ended) - 10))
    report.figure("  by its own account", 100 * check["overhead_share"], "%")
    report.figure("samples a second", check["samples"] / (int(ended) - 10 - int(began)))
    report.figure("whole stacks", 100 * check["whole_share"], "%")

    report.figure(
        "memory of capture, BPF and workers, at most", memory.total / MB, "MB", at_most=64
    )
    for part, size in vars(memory).items():
        report.figure(f"  {part}", size / MB, "MB")
    report.figure("memory of store and server", resident_bytes(up.store) / MB, "MB")


def measure_with_chromium(report: Report, up: Up, scratch: Path) -> None:
    (scratch / "busy.html").write_text(BUSY_PAGE)
    start(CHROMIUM, scratch, niceness=0)
    memory = largest_memory(up, CHROMIUM_SECONDS)
    report.figure("with Chromium: memory, at most", memory.total / MB, "MB", MEMORY_BUDGET_MB)
    report.figure("  of which workers", memory.workers / MB, "MB")
    check = ask(scratch, "check", "--where", '{exe="chromium"}')
    report.figure("  Chromium's samples", check["samples"], at_least=100)
    report.figure("  whole stacks among them", 100 * check["whole_share"], "%")


def run_in_namespace(report: Report, scratch: Path) -> None:
    (scratch / "loop.cmake").write_text(CMAKE_LOOP)
    crowd = [start(program, scratch, 19, copy) for program in PROGRAMS for copy in range(COPIES)]
    # Without a budget to keep to, it cannot get cheaper by sampling less.
    flags = f"-t cpu --overhead-budget 100% --memory-budget {MEMORY_BUDGET_MB}MB"
    places = "--data data --cache-dir cache --listen 127.0.0.1:0"
    profiler = start(f"{shlex.quote(str(PILOTLIGHT))} up {flags} {places}", scratch, niceness=0)
    time.sleep(5)
    if ended := {str(process.args) for process in (*crowd, profiler) if process.poll() is not None}:
        raise RuntimeError(f"these ended early: {ended}")
    up = Up(profiler.pid)
    measure_warm_up(report, up)
    measure_steady_state(report, up, scratch)
    measure_with_chromium(report, up, scratch)


def run(report: Report, scratch: Path) -> None:
    own_namespace = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    inside = [sys.executable, "-m", __name__, str(scratch)]
    subprocess.run([*own_namespace, *inside], cwd=ROOT, check=True)
    report.missed += json.loads((scratch / "missed.json").read_text())


if __name__ == "__main__":
    inner_report, folder = Report(), Path(sys.argv[1])
    run_in_namespace(inner_report, folder)
    (folder / "missed.json").write_text(json.dumps(inner_report.missed))
