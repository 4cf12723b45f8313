"""leak.py KIND: leaks objects of that kind beside ten times as much churn of the very same kind,
some of which lives for a while. It prints a line once it has warmed up."""

import collections
import sys
import threading
import time


class Session:
    def __init__(self, number):
        self.number = number


held = []
recent = collections.deque(maxlen=6000)
MAKE = {
    "dicts": "{'user': 'u%08d' % number}",
    "instances": "Session(number)",
    "texts": "'x' * (100 + number % 2)",
    "buffers": "bytearray(600)",
}[sys.argv[1]]
# Each function has the expression in its own body, so that it is the innermost one.
exec(
    f"""
def remember(first):
    for number in range(first, first + 50):
        held.append({MAKE})

def churn_briefly(first):
    for number in range(first, first + 400):
        passing = {MAKE}

def churn_for_a_while(first):
    for number in range(first, first + 100):
        recent.append({MAKE})
"""
)


def serve():
    start, rounds = time.monotonic(), 0
    while True:
        for name in ("churn_briefly", "remember", "churn_for_a_while"):
            globals()[name](1000 + 50 * rounds)
        rounds += 1
        if rounds == 70:
            print(flush=True)
        time.sleep(max(start + rounds / 100 - time.monotonic(), 0))


threading.Thread(target=serve).start()
