"""Makes, runs and frees one function after another, so that their addresses are used again.

Each runs under as many frames of `descend` as its name says. Prints how many addresses they had.
"""

import gc
import sysconfig
import time

SOURCE = """
def {name}(clock, end):
    while clock() < end:
        for number in range(1000):
            pass
"""


def descend(depth, function, end):
    return descend(depth - 1, function, end) if depth > 1 else function(time.thread_time, end)


def run(number, seconds):
    if sysconfig.get_config_var("Py_GIL_DISABLED"):  # Only its collector frees code.
        gc.collect()
    name = f"made_{number:03}"
    scope = {}
    exec(compile(SOURCE.format(name=name), f"<{name}>", "exec"), scope)
    function = scope.pop(name)
    descend(number, function, time.thread_time() + seconds)
    return id(function.__code__)


# Some last long enough to be named, and the others are gone by the time they are looked for.
print(len({run(number, 0.25 if number % 30 == 0 else 0.002) for number in range(1, 150)}))
