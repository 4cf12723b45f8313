"""Allocates and touches memory, then writes a file. usage: resources.py FILE"""

import os
import sys
import time

kept = []


def allocate():
    kept.append(bytearray(b"x") * (1 << 20))


def write():
    with open(sys.argv[1], "wb") as file:
        for block in kept[:16]:
            file.write(block)
        os.fsync(file.fileno())


def main():
    while time.process_time() < 0.5:
        pass
    for _ in range(100):
        allocate()
        time.sleep(0.005)
    write()
    time.sleep(0.5)


main()
