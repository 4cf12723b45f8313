"""The clients, and the backend that services call. Both run outside the profiled namespace."""

import asyncio
import dataclasses
import itertools
import math
import random
import re
import time

MAX_CONNECTIONS = 64


@dataclasses.dataclass(frozen=True)
class Traffic:
    """Requests a second for a path, in which {n} is a random number. Times are the wave's."""

    path: str
    rate: float
    start: float = 0
    end: float = math.inf

    def moments(self, chance):
        """One in each interval: never in step with a sampler, and steadier than Poisson's."""
        for interval in itertools.count():
            moment = self.start + (interval + chance.random()) / self.rate
            if moment >= self.end:
                return
            yield moment


def once(path, at):
    return Traffic(path, 10, at, at + 0.1)


@dataclasses.dataclass
class Request:
    path: str
    start: float
    end: float = math.inf
    failed: bool = False


class Clock:
    """Seconds since a wave began."""

    def __init__(self):
        self.epoch = time.time()
        self._start = time.monotonic()

    def now(self):
        return time.monotonic() - self._start

    async def until(self, moment):
        await asyncio.sleep(moment - self.now())


class Client:
    """Sends each request on time, however late the earlier ones are, and keeps its latency."""

    def __init__(self, port):
        self.requests = []
        self._port = port
        self._idle = []
        self._connections = asyncio.Semaphore(MAX_CONNECTIONS)

    async def get(self, path):
        """The body of the answer, or None."""
        async with self._connections:
            while True:
                is_reused = bool(self._idle)  # And so may have been closed meanwhile.
                try:
                    return await self._exchange(path)
                except (OSError, asyncio.IncompleteReadError):
                    if not is_reused:
                        return None

    async def _exchange(self, path):
        idle = self._idle
        reader, writer = idle.pop() if idle else await self._connect()
        try:
            writer.write(
                f"GET {path} HTTP/1.1\r\nHost: a\r\nAccept-Encoding: gzip\r\n\r\n".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            if length := re.search(rb"(?i)content-length: (\d+)", head):
                body = await reader.readexactly(int(length[1]))
            else:
                body = await reader.readuntil(b"\r\n0\r\n\r\n")
        except BaseException:
            writer.close()
            raise
        idle.append((reader, writer))
        return body if head.startswith(b"HTTP/1.1 200") else None

    def _connect(self):
        return asyncio.open_connection("127.0.0.1", self._port, limit=1 << 20)

    async def send(self, traffic, clock, share=lambda: 1):
        """Sends the traffic, or at each moment as much of it as `share` says."""
        chance = random.Random(repr(traffic))
        async with asyncio.TaskGroup() as requests:
            for moment in traffic.moments(chance):
                await clock.until(moment)
                if chance.random() < share():
                    requests.create_task(self._time(traffic.path, chance.randrange(10**6), clock))

    async def _time(self, path, number, clock):
        request = Request(path, clock.now())
        self.requests.append(request)
        request.failed = await self.get(path.format(n=number)) is None
        request.end = clock.now()

    def close(self):
        for _, writer in self._idle:
            writer.close()


class Backend:
    """Answers any request after `latency` seconds."""

    def __init__(self, latency):
        self.latency = latency

    async def start(self):
        self.server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self.server.sockets[0].getsockname()[1]

    async def _serve(self, reader, writer):
        try:
            while await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(self.latency)
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            writer.close()
