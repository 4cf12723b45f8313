"""What `up` costs with its default types, under mixed services and under 5,000 idle threads.

Each service has a client that asks as fast as it can, so the machine has no idle time. A timer
interrupt is in no process's account; its cost is taken from an empty BPF program's pause.
"""

import re
import subprocess
import time
from pathlib import Path

from bench import crowd
from bench.cpu_sampling import FREQUENCY, build_pause, pause_micros
from bench.footprint import Up
from bench.harness import BUILD, Command, Report
from bench.waiting import build_workload

SECONDS = 30
IDLE_WORKERS_SECONDS = 6
TICKS_PER_SECOND = 99

SCRIPTS = {
    "server.js": """
const items = Array.from({length: 300}, (_, id) => ({id, name: `item ${id}`}));
require("http").createServer((_, reply) => reply.end(JSON.stringify(items))).listen("node.sock");
""",
    "orders.py": """
import http.client, json, socket, sqlite3
database, node = sqlite3.connect("orders.db"), http.client.HTTPConnection("node")
database.execute("CREATE TABLE orders (id, name)")
node.sock = socket.socket(socket.AF_UNIX)
node.sock.connect("node.sock")
while True:
    for _ in range(50):
        node.request("GET", "/")
        items = json.load(node.getresponse())
        database.executemany("INSERT INTO orders VALUES (:id, :name)", items)
    database.execute("DELETE FROM orders WHERE rowid % 20")
    database.commit()
""",
}
SERVERS = ["redis-server --port 0 --unixsocket redis.sock --save ''", "node server.js"]
CLIENTS = [
    "redis-benchmark -s redis.sock -l -r 10000 -t set,get,lpush,lpop",
    "/usr/bin/python3 orders.py",
    "sh -c 'while :; do tar c /usr/include/linux | gzip | sha256sum; sleep 1; done'",
]


def switches() -> int:
    return int(re.findall(r"^ctxt (\d+)", Path("/proc/stat").read_text(), re.MULTILINE)[0])


def measure_phase(
    report: Report, name: str, up: Up, scratch: Path, interrupt_micros: float, at_most: float
) -> None:
    before = switches()
    percents, memory = crowd.costs(up, SECONDS)
    percents["timer interrupts"] = 100 * TICKS_PER_SECOND * interrupt_micros / 1e6
    crowd.report_share(report, f"share of the machine, {name}", percents, at_most)
    report.figure("  context switches a second", (switches() - before) / SECONDS)
    report.figure("  memory, at most", memory.total / crowd.MB, "MB", crowd.MEMORY_BUDGET_MB)
    window = ("--from", f"{SECONDS}s", "--to", "5s")
    overhead, machine, thinned = (
        crowd.total(scratch, "-t", measure, *window)
        for measure in ("__overhead", "__machine_time", "__thinned_time")
    )
    report.figure("  by its own stored account", 100 * overhead / machine, "%")
    report.figure("  time at a lower rate", thinned / 1e9, "s", at_most=0)


def run_in_namespace(report: Report, scratch: Path) -> None:
    empty: Command = [BUILD / "bench" / "empty_sampler_bench", FREQUENCY]
    interrupt_micros = pause_micros(empty, build_pause(scratch, "-fomit-frame-pointer"))
    waits = build_workload(scratch, "waits.cc")
    for name, text in SCRIPTS.items():
        (scratch / name).write_text(text)
    services = [crowd.start(server, scratch) for server in SERVERS]
    time.sleep(2)
    services += [crowd.start(client, scratch) for client in CLIENTS]
    up = crowd.start_up("", scratch, services)
    crowd.measure_warm_up(report, up, IDLE_WORKERS_SECONDS)
    measure_phase(report, "mixed services", up, scratch, interrupt_micros, 0.5)
    report.figure("  whole stacks", 100 * crowd.check(scratch)["whole_share"], "%")

    for service in services:
        service.kill()
    subprocess.Popen([waits, "pool", "600", "5000"], stdout=subprocess.DEVNULL)
    time.sleep(12)
    measure_phase(report, "5,000 threads that wake every 10 s", up, scratch, interrupt_micros, 1)


def run(report: Report, scratch: Path) -> None:
    crowd.run_module_in_namespace(__name__, report, scratch)


if __name__ == "__main__":
    crowd.main_in_namespace(run_in_namespace)
