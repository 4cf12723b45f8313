"""Records programs, and reads the stacks back."""

import contextlib
import os
import re
import subprocess
from collections import Counter

from support.cli import pilotlight, pilotlight_json
from support.machine import require

# Changing the user would clear the signal by which `unshare --kill-child` ends the program.
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=keep")
OWN_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def _record(folder, command, flags, **options):
    require("bpf")
    path = folder / f"{len(list(folder.glob('*.pilot')))}.pilot"
    done = pilotlight("record", "-o", path, *flags, "--", *command, **options)
    assert "plain perf events" not in done.stderr, done.stderr
    return path, done.stdout


def record(folder, *command, flags=("-F", 999), **options):
    """The path of a new recording of `command`."""
    return _record(folder, command, flags, **options)[0]


def record_timed(folder, *command, flags=("-F", 999), **options):
    """A new recording, and what `command` measured by its own clock."""
    path, output = _record(folder, command, flags, **options)
    return path, own_timings(output)


def own_timings(output):
    """The sum for each name, of lines that read "name nanoseconds"."""
    timings = Counter()
    for name, nanoseconds in map(str.split, output.splitlines()):
        timings[name] += float(nanoseconds)
    return dict(timings)


def folded(source, *flags):
    """Each stack's value, by its folded text."""
    text = pilotlight("export", source, "--format", "folded", "-o", "-", *flags).stdout
    stacks = Counter()
    for line in text.splitlines():
        stack, value = line.rsplit(" ", 1)
        stacks[stack] += float(value)
    return stacks


def amount(stacks, pattern):
    """The total of the stacks that have a match of `pattern`."""
    return sum(value for stack, value in stacks.items() if re.search(pattern, stack))


def share(stacks, pattern):
    return amount(stacks, pattern) / sum(stacks.values())


def describe(stacks):
    total = sum(stacks.values())
    return "\n".join(
        f"{value / total:.1%} {stack[:900]}" for stack, value in stacks.most_common(12)
    )


def assert_share(stacks, pattern, at_least=0.95):
    assert share(stacks, pattern) >= at_least, describe(stacks)


def assert_one_wait_stack(stacks, function):
    """All of `function`'s waits have the same stack, which goes down to the scheduler."""
    found = Counter({stack: value for stack, value in stacks.items() if function in stack})
    ((stack, value),) = found.most_common(1)
    assert stack.endswith(";schedule_[k];__schedule_[k]"), describe(found)
    assert value > 0.99 * found.total(), describe(found)


def total(source, *flags):
    return pilotlight_json("top", source, *flags)["total"]


def by_label(source, label, *flags):
    rows = pilotlight_json("top", source, "--by", f"label:{label}", "-n", 0, *flags)["rows"]
    return {row["name"]: row["self"] for row in rows}


def assert_label(source, function, label, value, *flags, at_least=0.8):
    """Most of the time for which `function` is blocked has that value of the label."""
    values = by_label(source, label, "-t", "offcpu", "--focus", function, *flags)
    assert values.get(value, 0) > at_least * sum(values.values()), (function, values)


@contextlib.contextmanager
def running(*command, **options):
    """A process of ours, which is killed at the end of the `with`."""
    process = subprocess.Popen([str(word) for word in command], **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def stolen_seconds():
    """Time that a hypervisor took, which the sampling clock counts and `cpu_seconds` does not."""
    with open("/proc/stat") as stat:
        return int(stat.readline().split()[8]) / os.sysconf("SC_CLK_TCK")


def cpu_seconds(pid):
    with open(f"/proc/{pid}/stat") as stat:
        fields = stat.read().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
