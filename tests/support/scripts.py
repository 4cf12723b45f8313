"""What must hold for every version of Ruby and PHP, interpreted or compiled."""

from collections import Counter

import pytest

from support.capture import amount, assert_share, describe, record, record_timed, share
from support.cli import pilotlight_json
from support.cpython import folded
from support.machine import require
from support.sanitizers import SLOWDOWN
from support.workloads import SOURCES

RUBY = {
    "source": SOURCES / "scripts" / "cart.rb",
    "caller": r"^block in <main>;Object#serve;(.*;)?Object#timed;Shop::Cart#",
    "heavy": "Shop::Cart#heavy",
    "callback": r"order;Array#sort;(.*;)?block in Shop::Cart#order;Shop::Cart\.price",
    "nap": "nap;Kernel#sleep;",
}
PHP = {
    "source": SOURCES / "scripts" / "cart.php",
    "caller": r"^\{main\};Shop\\serve;Shop\\timed;Shop\\Cart::",
    "heavy": "Shop\\Cart::heavy",
    "callback": r"order;usort;(.*;)?\{closure:.*:22\};Shop\\Cart::price",
    "nap": "nap;usleep;",
}
PHP_JIT = ("-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=16M")


def totals_by_comment(recording, source, function):
    """The time of a function's lines, by the comment at the end of each."""
    texts = source.read_text().splitlines()
    found = Counter()
    for row in pilotlight_json("top", recording, "--by", "line", "-n", 0)["rows"]:
        if row.get("function", "").endswith(function):
            file, line = row["name"].rsplit(":", 1)
            assert file == str(source)
            found[texts[int(line) - 1].rpartition("The ")[2]] += row["total"]
    return found


def check_cart(folder, language, *interpreter):
    require("waits")
    source, caller = language["source"], language["caller"]
    record(folder, *interpreter, source, 0)  # So that its unwind table is cached.
    flags = ("-F", 1999, "-t", "cpu,offcpu")
    recording, own = record_timed(folder, *interpreter, source, 2 * SLOWDOWN, flags=flags)
    stacks = folded(recording)
    heavy, light = amount(stacks, caller + "heavy"), amount(stacks, caller + "light")
    assert heavy + light > 0.9 * (own["heavy"] + own["light"]), describe(stacks)
    expected = own["heavy"] / (own["heavy"] + own["light"])
    assert heavy / (heavy + light) == pytest.approx(expected, abs=0.03)
    # Ruby frees what it runs while it loads RubyGems.
    assert share(stacks, r"^\[cut|^(?!<internal:gem_prelude).*\[unread") < 0.01, describe(stacks)
    assert amount(stacks, caller + language["callback"]) > 0, describe(stacks)

    lines = totals_by_comment(recording, source, language["heavy"])
    assert lines["hot line."] > 0.5 * lines.total(), lines
    lines = totals_by_comment(recording, source, "timed")
    assert lines["call."] > 0.95 * lines.total(), lines

    waits = folded(recording, "-t", "offcpu", "--focus", "nap$")
    assert_share(waits, caller + language["nap"])
    assert waits.total() == pytest.approx(own["nap"], rel=0.2)

    rows = pilotlight_json("top", recording, "--by", "caller", "--focus", "serve$")["rows"]
    assert "Cart" in rows[0]["name"], rows
