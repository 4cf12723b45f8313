"""Works and waits only inside the standard library, for as many rounds as its argument says."""

import json
import select
import sys


def encodeOrder():
    return [json.dumps({"line": line}, indent=1) for line in range(300)]


def awaitReply():
    select.select([], [], [], 0.01)


for _ in range(int(sys.argv[1])):
    encodeOrder()
    awaitReply()
