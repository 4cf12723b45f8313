"""Threads behind a slow holder of each kind of lock, and others that wait for something else.

usage: locks.py SECONDS WAITERS. Prints "name nanoseconds" by its own clock.
"""

import collections
import gc
import os
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

stock_lock = threading.Lock()
plain_lock = threading.Lock()
took = collections.defaultdict(list)


class Ledger:
    def __init__(self):
        self._guard = threading.RLock()

    def audit(self):
        with self._guard:
            time.sleep(0.06)

    def balance(self):
        with self._guard:
            pass


def restock():
    with stock_lock:
        time.sleep(0.06)


def look_up():
    with stock_lock:
        pass


def rebuild():
    plain_lock.acquire()
    time.sleep(0.06)
    plain_lock.release()


def peek():
    plain_lock.acquire()
    plain_lock.release()


def await_result():
    executor.submit(time.sleep, 0.03).result()


def take_slot():
    slot = slots.get()
    time.sleep(0.03)
    slots.put(slot)


def tidy():
    gc.collect()
    time.sleep(0.05)


def consume(jobs):
    while True:
        jobs.get()


def repeat(step):
    while time.monotonic() < deadline:
        start = time.monotonic_ns()
        step()
        took[step.__name__].append(time.monotonic_ns() - start)
        time.sleep(0.01)


ledger, executor, slots = Ledger(), ThreadPoolExecutor(1), queue.Queue()
slots.put(1)
unused = ThreadPoolExecutor(1, "a_pool_with_a_long_name")
unused.submit(int)
threading.Thread(target=consume, args=[queue.SimpleQueue()], daemon=True).start()
time.sleep(0.3)
deadline = time.monotonic() + float(sys.argv[1])
steps = [restock, ledger.audit, rebuild, await_result, take_slot, take_slot, tidy]
steps += [look_up, ledger.balance, peek] * int(sys.argv[2])
threads = [threading.Thread(target=repeat, args=[step]) for step in steps]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
for name, times in took.items():
    print(name, sum(times), flush=True)
os._exit(0)
