"""What the soak profiles, and the clients that push and ask meanwhile."""

import contextlib
import itertools
import os
import shutil
import subprocess
import threading
import time

from support.capture import running
from support.cli import BUILD
from support.fleet import Pusher
from support.wire import request
from support.workloads import SOURCES, build_workload

HEAP_LIBRARY = "libpilotlight-heap.so"
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}

# Each takes about a hundredth of a core.
PYTHON = "import json, time\nwhile True: json.dumps(sorted(map(str, range(9000)))); time.sleep(.2)"
NODE = "setInterval(() => JSON.stringify(Array.from({length: 2000}, Math.random).sort()), 200)"
CHURN = "while :; do ls -R /usr/share/doc/a* | sort | gzip | sha256sum; sleep 0.3; done"
REDIS = """redis-server --port 0 --unixsocket redis.sock --save '' &
    while sleep 2; do redis-benchmark -s redis.sock -t set,get -n 500 -c 4 -q; done"""


def repeated(*command, pause):
    return ("sh", "-c", f'while :; do "$@"; sleep {pause}; done', "repeat", *command)


def build_programs(folder):
    """The command of each program that runs throughout, by a name for it."""
    go = ["go", "build", "-buildvcs=false", "-o", folder / "gostacks"]
    subprocess.run(go, cwd=SOURCES / "gostacks", check=True)
    subprocess.run(["javac", "-d", folder, SOURCES / "soak/Steady.java"], check=True)
    waits = build_workload("waits.cc", "-std=c++20")
    # A uprobe is on a file, and any other profiler of this build has one on the original.
    preload = ("env", f"LD_PRELOAD={shutil.copy(BUILD / HEAP_LIBRARY, folder)}")
    return {
        "service": (build_workload("service.c"), "serve", 15000),
        "heap": (*preload, build_workload("soak/allocator.c")),
        "python": ("/usr/bin/python3", "-c", PYTHON),
        "node": ("node", "-e", NODE),
        "java": ("java", "-Xmx64m", "-cp", folder, "Steady"),
        "redis": ("sh", "-c", REDIS),
        "go": repeated(folder / "gostacks", "go", 0.1, pause=7),
        "locks": repeated(waits, "mutex", 0.2, pause=5),
        "short python": repeated(*preload, "/usr/bin/python3", "-c", "import decimal", pause=2),
        "churn": ("sh", "-c", CHURN),
    }


@contextlib.contextmanager
def programs(commands, folder):
    with contextlib.ExitStack() as stack:
        yield {
            name: stack.enter_context(running(*command, cwd=folder, **QUIET))
            for name, command in commands.items()
        }


class Repeater(threading.Thread):
    """Does something again and again, for the length of a `with`, whose end raises its failure."""

    def __init__(self, action, pause):
        super().__init__(daemon=True)
        self._action, self._pause = action, pause
        self._ended = threading.Event()
        self._failure = None
        self.rounds = 0

    def run(self):
        try:
            while not self._ended.wait(self._pause):
                self._action()
                self.rounds += 1
        except Exception as failure:
            self._failure = failure

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self.join()
        if self._failure:
            raise self._failure


class RetryingPusher(Pusher):
    """Tries again when the server says that it may."""

    refusals = 0

    def push_next(self, url):
        stack = self.stack(self.acknowledged)
        body, key = f"{stack};a 1\n{stack};b 1", {"Idempotency-Key": stack}
        try:
            answer = request(f"{url}/ingest", body, key, name=self.name)
        except OSError:
            return  # A server that was stopped meanwhile may find us overdue.
        assert answer.status in (200, 408, 503), answer.body
        self.acknowledged += answer.status == 200
        self.refusals += answer.status == 503


def query_cycle(url):
    """Each call asks the next of the page's questions."""
    routes = ("top", "tree", "history", "findings", "check", "labels")
    questions = itertools.cycle(itertools.product(("cpu", "wall", "heap", "lock"), routes))

    def ask():
        kind, route = next(questions)
        with contextlib.suppress(OSError):
            answer = request(f"{url}/api/v1/{route}", type=kind, from_="30s", to="0s")
            assert answer.status in (200, 408), (kind, route, answer.body)

    return ask


@contextlib.contextmanager
def full_cache(folder, mebibytes):
    """A symbol cache as it is after months, so that whatever comes has to displace something."""
    folder.mkdir(mode=0o700)
    try:
        for number in range(mebibytes):
            with open(folder / f"old-{number}.piece", "wb") as file:
                os.posix_fallocate(file.fileno(), 0, 1 << 20)
        yield
    finally:
        shutil.rmtree(folder)


def deployer(folder):
    """Each call runs a binary that was never seen before, and deletes it."""
    original = build_workload("service.c", "-static", "-Wl,--build-id=none")

    def deploy():
        program = folder / "deployed"
        shutil.copy(original, program)
        with program.open("ab") as file:
            file.write(os.urandom(16))
        with running(program, "serve", 4000):
            time.sleep(1)
        program.unlink()

    return deploy
