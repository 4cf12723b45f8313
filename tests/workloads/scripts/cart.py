"""Spends its time in one method. usage: cart.py SECONDS"""

import sys
import time


class Cart:
    def heavy(self):
        total = 0
        for step in range(30000):
            total = (total + step * 7) % 1009


def serve(until):
    while time.process_time() < until:
        Cart().heavy()


serve(time.process_time() + float(sys.argv[1]))
