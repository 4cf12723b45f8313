"""Tasks that wait in known ways. Prints "name nanoseconds" by its own clock, and "port number".

usage: tasks.py SECONDS [SLEEPERS]. With LOOP=uvloop it runs on that.
"""

import asyncio
import collections
import os
import sys
import time

took = collections.Counter()
deadline = None


async def answer(reader, writer):
    while await reader.readline():
        await asyncio.sleep(0.05)
        writer.write(b"!\n")


async def query(reader, writer):
    writer.write(b"?\n")
    await reader.readline()


async def query_in_time(reader, writer):
    writer.write(b"?\n")
    await asyncio.wait_for(reader.readline(), 60)


async def count_stock():
    await asyncio.sleep(0.03)


class Stock:
    def __init__(self):
        self.guard = asyncio.Lock()

    async def reserve(self):
        async with self.guard:
            await count_stock()


async def take_slot(slots):
    slot = await slots.get()
    await asyncio.sleep(0.04)
    slots.put_nowait(slot)


async def offload():
    await asyncio.get_running_loop().run_in_executor(None, time.sleep, 0.05)


async def consume(jobs):
    await jobs.get()


async def doze():
    await asyncio.sleep(3600)


async def repeat(step, *arguments):
    while time.monotonic() < deadline:
        start = time.monotonic_ns()
        await step(*arguments)
        took[step.__name__] += time.monotonic_ns() - start


async def main():
    global deadline
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    address = server.sockets[0].getsockname()
    stock, slots = Stock(), asyncio.Queue()
    slots.put_nowait(1)
    resting = [asyncio.create_task(consume(asyncio.Queue()))]
    resting += [asyncio.create_task(doze()) for _ in range(int((sys.argv + [0])[2]))]
    connections = [await asyncio.open_connection(*address) for _ in range(2)]
    print("port", address[1], flush=True)
    deadline = time.monotonic() + float(sys.argv[1])
    await asyncio.gather(
        repeat(query, *connections[0]),
        repeat(query_in_time, *connections[1]),
        repeat(offload),
        *[repeat(stock.reserve) for _ in range(4)],
        *[repeat(take_slot, slots) for _ in range(3)],
    )
    for name, nanoseconds in took.items():
        print(name, nanoseconds, flush=True)
    os._exit(0)


if os.environ.get("LOOP") == "uvloop":
    import uvloop

    uvloop.install()
asyncio.run(main())
