"""Whether a planted problem really happened, by the client's or the program's own clock.

Each check takes Observations, and returns whether it holds and what was measured.
"""

import dataclasses
import itertools
import math
import statistics

MIB = 1 << 20


@dataclasses.dataclass
class Observations:
    seconds: float
    requests: list
    metrics: list  # Of (time, how many restarts there had been, the program's counters).

    def rate(self, counter, start=0, end=math.inf):
        growth = seconds = 0
        for (then, run, before), (now, same_run, after) in itertools.pairwise(self.metrics):
            if run == same_run and start <= then and now <= end:
                growth += after.get(counter, 0) - before.get(counter, 0)
                seconds += now - then
        return growth / seconds

    def latencies(self, path, start=0, end=math.inf):
        return [
            min(request.end, self.seconds) - request.start
            for request in self.requests
            if request.path == path and start <= request.start < end and not request.failed
        ]


def costs_more(before, after, low, high):
    """The pricing function, under the same traffic.

    What else the machine does changes the speed of some code more than of other code. So the change
    may show either in the function's own time, or in that beside the rest of the service.
    """

    def check(seen):
        cores = [seen.rate("cpu_seconds", *span) for span in (before, after)]
        old, new = (seen.rate("pricing_seconds", *span) for span in (before, after))
        alone = new / old
        beside = alone / ((cores[1] - new) / (cores[0] - old))
        share = old / cores[0]
        return 0.1 <= share <= 0.35 and any(low <= each <= high for each in (alone, beside)), (
            f"{alone - 1:+.0%} ({beside - 1:+.0%} beside the rest),"
            f" from {share:.0%} of {cores[0]:.2f} cores"
        )

    return check


def grows(counter, before, after, times):
    def check(seen):
        old, new = seen.rate(counter, *before), seen.rate(counter, *after)
        return new >= times * old > 0, f"{counter} a second went from {old:.3g} to {new:.3g}"

    return check


def answers_slower(path, at, times):
    def check(seen):
        old = statistics.median(seen.latencies(path, end=at))
        new = statistics.median(seen.latencies(path, start=at))
        return new >= times * old, f"{path} went from {old * 1e3:.0f} ms to {new * 1e3:.0f} ms"

    return check


def delays(path, seconds, start=0):
    """Requests that take a millisecond when nothing is wrong took this long on average."""

    def check(seen):
        taken = seen.latencies(path, start)
        mean = statistics.mean(taken)
        return mean >= seconds, f"{path} took {mean * 1e3:.0f} ms each, {sum(taken):.0f} s in all"

    return check


def stalls(path, seconds):
    def check(seen):
        longest = max(seen.latencies(path))
        return longest >= seconds, f"the slowest {path} took {longest:.1f} s"

    return check


def never_answers(*paths):
    def check(seen):
        stuck = {request.path for request in seen.requests if request.end == math.inf}
        return stuck >= set(paths), f"no answer to {' and '.join(sorted(stuck & set(paths)))}"

    return check


def leaks(seen):
    kept, churned = seen.rate("retained_bytes") / MIB, seen.rate("churned_bytes") / MIB
    holds = 0.4 <= kept <= 0.6 and churned >= 9 * kept
    return holds, f"{kept:.2f} MiB/s kept, beside {churned:.1f} MiB/s of churn"


def leaks_goroutines(seen):
    return seen.rate("goroutines") >= 15, f"{seen.rate('goroutines'):.0f} more goroutines a second"


def collects(seen):
    collecting, cores = seen.rate("gc_seconds"), seen.rate("cpu_seconds")
    return collecting >= 0.4 * cores, f"{collecting:.2f} s a second in GC, of {cores:.2f} cores"


def is_healthy(seen):
    """Requests fail only during a restart, and the cache fills and the job runs where there are."""
    answered = [request for request in seen.requests if not request.failed]
    share = len(answered) / len(seen.requests)
    taken = [min(request.end, seen.seconds) - request.start for request in answered]
    slow = statistics.quantiles(taken, n=20)[-1]
    holds = share >= 0.9 and slow < 0.25
    text = f"{share:.1%} answered, 95% within {slow * 1e3:.0f} ms"
    if last := seen.metrics[-1][2]:
        holds &= last["jobs"] >= 3 and last["cached_bytes"] >= 20 * MIB
        text += f", on {seen.rate('cpu_seconds'):.2f} cores; since the restart {last['jobs']:.0f}"
        text += f" jobs, and {last['cached_bytes'] / MIB:.0f} MiB cached"
    return holds, text
