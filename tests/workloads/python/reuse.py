"""Makes, runs and frees one function after another, so that their addresses are used again.

Each runs under a thread name equal to its own. Prints how many addresses they had in all.
"""

import time

SOURCE = """
def {name}(clock, end):
    while clock() < end:
        for number in range(1000):
            pass
"""


def run(number, seconds):
    name = f"made_{number:03}"
    scope = {}
    exec(compile(SOURCE.format(name=name), f"<{name}>", "exec"), scope)
    function = scope.pop(name)
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    function(time.thread_time, time.thread_time() + seconds)
    return id(function.__code__)


# Some last long enough to be named, and the others are gone by the time they are looked for.
print(len({run(number, 0.25 if number % 40 == 0 else 0.002) for number in range(200)}))
