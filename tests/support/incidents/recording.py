"""Runs a wave beneath a default `up`, and leaves its store beside a file of what was planted."""

import asyncio
import dataclasses
import json
import math
import os
import shutil
import tempfile
import time
from pathlib import Path

from support.cli import PILOTLIGHT, await_address
from support.incidents.load import Backend, Client, Clock, Traffic
from support.incidents.namespace import Namespace, free_port, start_databases
from support.incidents.truth import Observations

METRICS_INTERVAL = 2


class Service:
    """One incident's program, with its clients and its backend."""

    def __init__(self, incident, namespace, folder, settings):
        self.incident = incident
        self._namespace = namespace
        self._log = folder / incident.name / "log"
        self._log.parent.mkdir()
        port = free_port()
        self._settings = {**settings, **incident.settings, "PORT": port}
        self._client, self._monitor = Client(port), Client(port)
        self._backend = Backend(incident.backend_latency[0])
        self._metrics = []
        self._restarts = 0

    async def prepare(self):
        await self._backend.start()
        self._settings |= {
            "PATH": os.environ["PATH"],
            "PYTHONDONTWRITEBYTECODE": 1,
            "OTEL_SERVICE_NAME": self.incident.service,
            "BACKEND_PORT": self._backend.port,
            "BACKEND_URL": f"http://127.0.0.1:{self._backend.port}/",
        }
        self._command()  # Builds it, before any clock runs.

    def _command(self):
        return self.incident.program.command(self._log.parent, self._settings)

    async def start(self):
        environment = {name: str(value) for name, value in self._settings.items()}
        self._process = self._namespace.start(self._command(), self._log, env=environment)
        async with asyncio.timeout(120):
            while await self._monitor.get("/metrics") is None:
                assert self._process.poll() is None, self._log.read_text()
                await asyncio.sleep(0.1)
        self._ready = time.monotonic()

    async def run(self, clock):
        """Until it is cancelled."""
        incident = self.incident
        self._ready = time.monotonic()
        usual = incident.program.usual_traffic.items()
        usual = [Traffic(path, rate * incident.load) for path, rate in usual]
        async with asyncio.TaskGroup() as tasks:
            for traffic in usual:
                tasks.create_task(self._client.send(traffic, clock, self._share_of_traffic))
            for traffic in incident.traffic:
                tasks.create_task(self._client.send(traffic, clock))
            for job in (self._deploy, self._slow_the_backend, self._read_metrics):
                tasks.create_task(job(clock))

    def _share_of_traffic(self):
        slow_start = self.incident.program.slow_start
        return (max(0, time.monotonic() - self._ready) / slow_start) ** 2 if slow_start else 1

    async def _deploy(self, clock):
        for moment, changes in self.incident.restarts.items():
            await clock.until(moment)
            self._ready = math.inf
            await asyncio.to_thread(self._namespace.stop, self._process)
            self._restarts += 1
            self._settings |= changes
            await self.start()

    async def _slow_the_backend(self, clock):
        for moment, latency in self.incident.backend_latency.items():
            await clock.until(moment)
            self._backend.latency = latency

    async def _read_metrics(self, clock):
        while True:
            if counters := await self._monitor.get("/metrics"):
                self._metrics.append((clock.now(), self._restarts, json.loads(counters)))
            await asyncio.sleep(METRICS_INTERVAL)

    def finish(self, clock, seconds):
        """What was planted, when, and whether it happened."""
        for each in (self._client, self._monitor, self._backend.server):
            each.close()
        assert self._process.poll() is None, self._log.read_text()
        incident = self.incident
        happened, truth = incident.truth(
            Observations(seconds, self._client.requests, self._metrics)
        )
        return {
            "service": incident.service,
            "causes": [dataclasses.asdict(cause) for cause in incident.causes],
            "restarts": [clock.epoch + moment for moment in incident.restarts],
            "traffic": {each.path: clock.epoch + each.start for each in incident.traffic},
            "happened": happened,
            "truth": truth,
        }


async def _run(wave, namespace, scratch, folder):
    needs_databases = any(incident.program.needs_databases for incident in wave.incidents)
    settings = start_databases(namespace, scratch) if needs_databases else {}
    services = [Service(incident, namespace, scratch, settings) for incident in wave.incidents]
    for service in services:
        await service.prepare()

    async def start_services():
        await asyncio.gather(*(service.start() for service in services))

    if not wave.profiler_first:
        await start_services()
    flags = ("--data", folder / "store", "--listen", "127.0.0.1:0")
    up = namespace.start((PILOTLIGHT, "up", *flags), folder / "up.log")
    await_address(up, folder / "up.log")
    if wave.profiler_first:
        await start_services()

    clock = Clock()
    running = asyncio.gather(*(service.run(clock) for service in services))
    await asyncio.wait([running], timeout=wave.seconds)
    if running.done():
        running.result()
    # The load goes on until `up` has ended, so that the store does not end with a lull.
    status = await asyncio.to_thread(namespace.stop, up)
    assert status == 0, (folder / "up.log").read_text()
    seconds = clock.now()
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    planted = {service.incident.name: service.finish(clock, seconds) for service in services}
    return {"start": clock.epoch, "end": clock.epoch + wave.seconds, "incidents": planted}


def record(wave, folder):
    """Replaces `store`, `up.log` and `planted.json` in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder / "store", ignore_errors=True)
    for name in ("up.log", "planted.json"):
        (folder / name).unlink(missing_ok=True)
    # Not in /tmp, which may be in memory: one incident writes to the disk.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, Namespace() as namespace:
        os.chmod(scratch, 0o755)
        planted = asyncio.run(_run(wave, namespace, Path(scratch), folder.resolve()))
    (folder / "planted.json").write_text(json.dumps(planted, indent=2) + "\n")
