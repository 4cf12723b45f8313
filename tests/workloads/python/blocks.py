"""A loop that is busy with brief callbacks. With "block", one then makes a blocking call.

usage: blocks.py SECONDS [block]. With LOOP=uvloop it runs on that.
"""

import asyncio
import os
import sys
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


async def serve():
    while True:
        await asyncio.sleep(0.7)
        # With no pause, so that samples alone would see one long callback.
        for _ in range(100):
            spin(0.003)
            await asyncio.sleep(0)


def look_up_address():
    time.sleep(1.2)


async def main():
    serving = asyncio.create_task(serve())
    await asyncio.sleep(float(sys.argv[1]))
    if sys.argv[2:]:
        look_up_address()
        await asyncio.sleep(0.3)
    serving.cancel()


if os.environ.get("LOOP") == "uvloop":
    import uvloop

    uvloop.install()
asyncio.run(main())
