"""Durable ingest of gzipped pprof through /ingest, from clients that each keep a connection."""

import gzip
import http.client
import re
import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.harness import BUILD, PILOTLIGHT, Report, measure

MB = 1e6
SENDERS = 32
SERVICES = 50
ROUNDS = 3


def push_all(address: str, clients: int, windows: list[bytes]) -> list[http.client.HTTPConnection]:
    connections = [http.client.HTTPConnection(address) for _ in range(clients)]

    def push(client: int, window: bytes) -> None:
        name = f"service-{client % SERVICES}%7Bhost=web-{client}%7D"
        connections[client].request("POST", f"/ingest?format=pprof&name={name}", window)
        response = connections[client].getresponse()
        if (body := response.read()) or response.status != 200:
            raise RuntimeError(body)

    with ThreadPoolExecutor(SENDERS) as pool:
        for turn in range(ROUNDS):
            own = [windows[(client * ROUNDS + turn) % len(windows)] for client in range(clients)]
            list(pool.map(push, range(clients), own))
    return connections


def serve_clients(report: Report, data: Path, clients: int, windows: list[bytes]) -> None:
    command = [PILOTLIGHT, "serve", "--data", data, "--listen", "0", "--retention", "36500d"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            address = server.stderr.readline().rpartition("//")[2].strip()
            start = time.monotonic()
            connections = push_all(address, clients, windows)
            elapsed = time.monotonic() - start
            status = Path(f"/proc/{server.pid}/status").read_text()
        finally:
            server.terminate()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    pushes = len(connections) * ROUNDS
    plain_bytes = sum(len(gzip.decompress(window)) for window in windows) / len(windows) * pushes
    peak = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024
    rate = plain_bytes / cpu_seconds / MB
    report.figure(f"{clients} clients: uncompressed pprof, a core", rate, "MB/s", at_least=40)
    report.figure("  the server's CPU a push", cpu_seconds / pushes * 1e3, "ms")
    report.figure("  pushes a second", pushes / elapsed)
    report.figure("  peak memory", peak / MB, "MB", at_most=512)


def run(report: Report, scratch: Path) -> None:
    _, max_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))
    measure([BUILD / "bench/store_bench", "windows", scratch, "1"])
    windows = [path.read_bytes() for path in sorted(scratch.glob("*.window"))]
    for clients in (100, 1000):
        serve_clients(report, scratch / f"data-{clients}", clients, windows)
