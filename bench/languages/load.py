"""usage: load.py pause|work SECONDS. See bench/runtimes.py."""

import ast
import difflib
import inspect
import json
import sys
import time
from collections.abc import Callable

DEPTH = 32
WARM_UP_SECONDS = 1.5
SHORTEST_GAP_NS = 2000


def gaps_during(seconds: float) -> list[int]:
    gaps = []
    clock = time.monotonic_ns
    last = clock()
    end = last + seconds * 1e9
    while last < end:
        now = clock()
        if now - last > SHORTEST_GAP_NS:
            gaps.append(now - last)
        last = now
    return gaps


def pause(seconds: float) -> None:
    gaps_during(WARM_UP_SECONDS)
    gaps = sorted(gaps_during(seconds)) or [0]
    print(f"median_ns={gaps[len(gaps) // 2]} total_ns={sum(gaps)}")


def work(seconds: float) -> None:
    source = inspect.getsource(json.decoder)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        lines = ast.unparse(ast.parse(source)).splitlines()
        json.dumps(list(difflib.unified_diff(source.splitlines(), lines)), indent=1)


def nested(depth: int, body: Callable[[float], None]) -> Callable[[float], None]:
    """`body`, under frames that all differ, since recursion is cheaper to read."""
    for level in range(depth):
        scope = {"body": body}
        exec(f"def level_{level}(seconds): body(seconds)", scope)
        body = scope[f"level_{level}"]
    return body


if __name__ == "__main__":
    nested(DEPTH, pause if sys.argv[1] == "pause" else work)(float(sys.argv[2]))
