"""What `up -t cpu` costs on a machine that 200 processes of 20 programs keep busy.

All of them are always runnable, so each is sampled rarely and with cold caches. The timer
interrupt itself is in no account; `./dev bench cpu_sampling` measures it.
"""

import time
from pathlib import Path

from bench import crowd
from bench.crowd import MB
from bench.footprint import Up, resident_bytes
from bench.harness import Report

COPIES = 10
STEADY_SECONDS = 60
CHROMIUM_SECONDS = 20

# Each runs for ever.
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


def measure_steady_state(report: Report, up: Up, scratch: Path) -> None:
    began = int(time.time())
    percents, memory = crowd.costs(up, STEADY_SECONDS)
    crowd.report_share(report, "share of the machine", percents, at_most=0.3)

    stored = STEADY_SECONDS - 10
    check = crowd.check(scratch, "--from", str(began), "--to", str(began + stored))
    report.figure("  by its own account", 100 * check["overhead_share"], "%")
    report.figure("samples a second", check["samples"] / stored)
    report.figure("whole stacks", 100 * check["whole_share"], "%")

    report.figure(
        "memory of capture, BPF and workers, at most", memory.total / MB, "MB", at_most=64
    )
    for part, size in vars(memory).items():
        report.figure(f"  {part}", size / MB, "MB")
    report.figure("memory of store and server", resident_bytes(up.store) / MB, "MB")


def measure_with_chromium(report: Report, up: Up, scratch: Path) -> None:
    (scratch / "busy.html").write_text(BUSY_PAGE)
    crowd.start(CHROMIUM, scratch)
    memory = crowd.largest_memory(up, CHROMIUM_SECONDS)
    report.figure("with Chromium: memory, at most", memory.total / MB, "MB", crowd.MEMORY_BUDGET_MB)
    report.figure("  of which workers", memory.workers / MB, "MB")
    check = crowd.check(scratch, "--where", '{exe="chromium"}')
    report.figure("  Chromium's samples", check["samples"], at_least=100)
    report.figure("  whole stacks among them", 100 * check["whole_share"], "%")


def run_in_namespace(report: Report, scratch: Path) -> None:
    (scratch / "loop.cmake").write_text(CMAKE_LOOP)
    programs = [crowd.start(line, scratch, 19, copy) for line in PROGRAMS for copy in range(COPIES)]
    # Without a budget to keep to, it cannot get cheaper by sampling less.
    up = crowd.start_up("-t cpu --overhead-budget 100%", scratch, programs)
    crowd.measure_warm_up(report, up)
    measure_steady_state(report, up, scratch)
    measure_with_chromium(report, up, scratch)


def run(report: Report, scratch: Path) -> None:
    crowd.run_module_in_namespace(__name__, report, scratch)


if __name__ == "__main__":
    crowd.main_in_namespace(run_in_namespace)
