"""One thread hogs the GIL, another keeps needing it, and others wait for something else.

usage: waits.py SECONDS.
"""

import queue
import sys
import threading
import time

NAP = 0.001
finishing = threading.Event()
finished = threading.Event()


def hog():
    while not finishing.is_set():
        for _ in range(10000):
            pass
    # The loop above often yields before the waiter sleeps again, which the kernel does not see.
    # Those waits are blamed at the next wake-up, and a C call yields late enough to cause one.
    while not finished.is_set():
        sum(range(100000))


def needy():
    end = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < end:
        time.sleep(NAP)
    finishing.set()
    for _ in range(5):
        time.sleep(NAP)
    finished.set()


def idle():
    queue.Queue().get()


threading.Thread(target=idle, daemon=True).start()
while time.process_time() < 0.5:
    pass
threads = [threading.Thread(target=work) for work in (hog, needy)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
