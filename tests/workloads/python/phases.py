"""Runs known call chains one after another, each under a thread name of its own.

usage: phases.py BRIDGE_LIBRARY SECONDS PHASE...
"""

import asyncio
import ctypes
import os
import sys
import threading
import time

BRIDGE = ctypes.CDLL(sys.argv[1])
SECONDS = float(sys.argv[2])


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def repeat(name, step, length=1):
    name_thread(name)
    end = time.thread_time() + length * SECONDS
    while time.thread_time() < end:
        step()
    name_thread("between")


def leaf():
    total = 0
    for number in range(100000):  # The loop.
        total += number * number % 7  # The sum.
    return total % 2


def middle():
    return leaf()  # The call.


def outer():
    return middle()


class Shape:
    def __init__(self):
        self.area = self.größe_面积()

    def größe_面积(self):
        return leaf()


def produce():
    for _ in range(2):
        yield leaf()


def delegate():
    yield from produce()


def consume():
    return sum(delegate())


async def fetch():
    await asyncio.sleep(0)
    return leaf() + leaf() + leaf()


async def handle():
    return await fetch()


@ctypes.CFUNCTYPE(ctypes.c_int)
def called_back():
    return leaf()


def through_c():
    return BRIDGE.call_back(called_back)


def without_gil():
    BRIDGE.spin_in_c(50_000_000)


def recurse(depth):
    return recurse(depth - 1) if depth else sum([leaf() for _ in range(8)])


def tiny(number):
    return number + 1


def many_calls():
    return sum(map(tiny, range(200000)))


def in_threads(*works):
    threads = [threading.Thread(target=repeat, args=work) for work in works]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def in_child():
    child = os.fork()
    if child == 0:
        repeat("forked", outer, 4)  # Its first milliseconds pass before it is known as Python.
        os._exit(0)
    os.waitpid(child, 0)


def in_greenlet():
    import greenlet

    greenlet.greenlet(repeat).switch("greenlet", outer)


def in_event_loop():
    loop = asyncio.new_event_loop()
    repeat("asyncio", lambda: loop.run_until_complete(handle()))


PHASES = {
    "plain": lambda: repeat("plain", outer),
    "method": lambda: repeat("method", lambda: Shape()),
    "generator": lambda: repeat("generator", consume),
    "asyncio": in_event_loop,
    "callback": lambda: repeat("callback", through_c),
    "calls": lambda: repeat("calls", many_calls),
    "deep": lambda: repeat("deep", lambda: recurse(300)),
    "too-deep": lambda: repeat("too-deep", lambda: recurse(1200)),
    "threads": lambda: in_threads(("with-gil", outer), ("without-gil", without_gil)),
    "forked": in_child,
    "greenlet": in_greenlet,
}

sys.setrecursionlimit(2000)
while time.process_time() < 0.5:
    outer()
for phase in sys.argv[3:]:
    PHASES[phase]()
