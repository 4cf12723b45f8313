"""Each runtime's reader passes the verifier of Debian's kernels, and names frames there."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from support.capture import assert_share
from support.guest import GUESTS, Guest
from support.java import classes
from support.workloads import SOURCES

FILES = ("scripts/cart.php", "scripts/cart.rb", "scripts/cart.py", "v8/chain.js", "v8/steady.js")
# A command, a function that its work goes through, and the whole stack down to that.
LANGUAGES = {
    "python": (
        "/usr/bin/python3 /tmp/cart.py",
        "heavy",
        r"^_start;.*;<module>;.*serve;.*Cart\.heavy",
    ),
    "ruby": (
        "/usr/bin/ruby --disable-gems /tmp/cart.rb",
        "heavy",
        r"^block in <main>;Object#serve;.*Cart#heavy",
    ),
    "php": ("{php} -n /tmp/cart.php", "heavy", r"^\{main\};Shop\\serve;.*Cart::heavy"),
    "node": ("{node} /tmp/chain.js", "inner", r"^_start;.*;drive;outer;step;inner"),
    "java": (
        "{java} -cp /tmp Chain",
        "Chain.inner",
        r"^[^\[]*Thread\.run;.*Chain\.outer;.*Chain\.inner",
    ),
}


@pytest.fixture(scope="module", params=GUESTS, ids="-".join)
def stacks(request):
    programs = {
        "node": "/usr/bin/node",
        "java": "/usr/lib/jvm/java-21-openjdk-arm64/bin/java",
        "php": "/usr/bin/php8.4",
    }
    if request.param[0] == "amd64":
        programs = {name: Path(shutil.which(name)).resolve() for name in programs}
    record = "pilotlight record -o r -t cpu -F 199 -- chroot /host"
    commands = [
        # The first run is only for the cache: here reading a runtime can outlast a program.
        f"for time in 0 2; do {record} {LANGUAGES[name][0].format(**programs)} $time >&2; done;"
        "pilotlight export r -t cpu --where '{}' --format folded -o -"
        for name in LANGUAGES
    ]
    files = [*(SOURCES / name for name in FILES), *classes().glob("Chain*")]
    return dict(zip(LANGUAGES, Guest(*request.param).run(commands, [], files)))


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_known_chain(stacks, language):
    outcome, (_, function, chain) = stacks[language], LANGUAGES[language]
    assert outcome.status == 0 and "plain perf events" not in outcome.stderr, outcome.stderr
    working = Counter()
    for line in outcome.stdout.replace("_[j]", "").replace("_[i]", "").splitlines():
        stack, value = line.rsplit(" ", 1)
        if function in stack:
            working[stack] += float(value)
    assert working.total() > 0.3e9, outcome.stdout[-5000:]
    assert_share(working, chain)
