"""How often `compare` finds a function of 15% that is 10% slower, beside a busy neighbour.

PILOTLIGHT_TRIES sets the tries of each case (20), and PILOTLIGHT_SECONDS their --max-time (60).
"""

import json
import os
import subprocess
from pathlib import Path

from bench.harness import PILOTLIGHT, ROOT, Report, measure

NEIGHBOUR = "while :; do timeout 0.7 gzip </dev/urandom >/dev/null; sleep 0.2; done"


def changed(command: str, factor: float) -> dict[str, str]:
    limit = f"{os.environ.get('PILOTLIGHT_SECONDS', 60)}s"
    sides = [f"{command} 1", f"{command} {factor}"]
    done = measure([PILOTLIGHT, "compare", *sides, "--max-time", limit, "--json"])
    rows = json.loads(done.stdout)["rows"]
    return {row["name"]: row["verdict"] for row in rows if row["verdict"] != "unclear"}


def run(report: Report, scratch: Path) -> None:
    workloads, tries = ROOT / "tests/workloads", int(os.environ.get("PILOTLIGHT_TRIES", 20))
    measure(["gcc", "-O2", "-g", workloads / "stages.c", "-o", scratch / "stages"])
    commands = {
        "C": f"{scratch}/stages",
        "Python": f"/usr/bin/python3 {workloads}/python/stages.py",
    }
    with subprocess.Popen(["sh", "-c", NEIGHBOUR]) as neighbour:
        try:
            for name, command in commands.items():
                found = sum(changed(command, 1.1).get("encode") == "more" for _ in range(tries))
                report.figure(f"{name}: found", 100 * found / tries, "%", at_least=90)
                tripped = sum(bool(changed(command, 1)) for _ in range(tries))
                report.figure(f"{name}: false alarms", 100 * tripped / tries, "%", at_most=5)
        finally:
            neighbour.kill()
