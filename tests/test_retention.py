"""With default settings a store loses nothing: not to a missing flag, a wrong clock or damage."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.cli import ROOT, Server, pilotlight_json, wait_for
from support.machine import require
from support.wire import ingest, request

DAY = 86400

# Shifts the wall clock of one process by the number of seconds that the link $CLOCK_SHIFT names.
SHIFTED_CLOCK = """
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t id, struct timespec* time) {
  int status = syscall(SYS_clock_gettime, id, time);
  char text[32] = "";
  if (id == CLOCK_REALTIME && readlink(getenv("CLOCK_SHIFT"), text, sizeof text - 1) > 0) {
    time->tv_sec += atol(text);
  }
  return status;
}
"""


def push(server, stack, days_ago=0, **options):
    start = int(time.time()) - days_ago * DAY - 10
    ingest(server.url, "api", f"{stack} 1", from_=start, until=start + 10, **options)


def functions(source):
    top = pilotlight_json("top", source, "--from", "1", "--to", 2**32 - 1, "-n", 0)
    return {row["name"] for row in top["rows"]}


def compact(data):
    """Waits until the running server has been through what an earlier one left."""
    wait_for(lambda: not list(data.glob("*.head")), what="the heads to be compacted")


def test_stored_limits_hold_until_a_flag_shortens_them(tmp_path):
    data = tmp_path / "data"
    limits = ("--retention", "365d", "--raw-retention", "300d", "--max-disk", "1G")
    with Server("serve", "--data", data, *limits) as server:
        push(server, "old", days_ago=200)
        push(server, "new")
    with Server("serve", "--data", data) as server:
        compact(data)
        assert functions(server.url) == {"old", "new"}
        assert "deleted" not in server.log()
    assert len(list(data.glob("*.samples"))) >= 2

    with Server("serve", "--data", data, "--raw-retention", "7d", "--max-disk", "0") as server:
        wait_for(lambda: "deleted single samples from" in server.log())
        assert "--max-disk changes from 1" in server.log()
        assert functions(server.url) == {"old", "new"}
    with Server("serve", "--data", data, "--retention", "30d") as server:
        wait_for(lambda: "deleted history from" in server.log())
        assert "past the --retention of 30d" in server.log()
        assert functions(server.url) == {"new"}


@pytest.mark.parametrize("limits", ["recorded", "unknown"])
def test_a_store_of_the_first_release_loses_nothing_when_opened_long_after(tmp_path, limits):
    data = shutil.copytree(ROOT / "tests/fixtures/format-1/store", tmp_path / "data")
    if limits == "unknown":
        with closing(sqlite3.connect(data / "manifest.db")) as manifest, manifest:
            manifest.execute("DELETE FROM settings WHERE name LIKE '%retention'")
    before = functions(data)
    for _ in range(2):
        with Server("serve", "--data", data) as server:
            compact(data)
            assert functions(server.url) == before
            assert ("no record of its --retention" in server.log()) == (limits == "unknown")
    assert list(data.glob("*.samples"))


def test_a_wrong_clock_expires_nothing(tmp_path):
    data, shift, library = tmp_path / "data", tmp_path / "shift", tmp_path / "clock.so"
    compile_it = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compile_it, input=SHIFTED_CLOCK, text=True, check=True)
    env = os.environ | {"LD_PRELOAD": str(library), "CLOCK_SHIFT": str(shift)}
    env["ASAN_OPTIONS"] = env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"

    def set_clock(days):
        shift.unlink(missing_ok=True)
        shift.symlink_to(str(days * DAY))

    with Server("serve", "--data", data, env=env) as server:
        push(server, "before")
        set_clock(200)
        compact(data)
        push(server, "wrong", days_ago=-200)
        push(server, "right")
    set_clock(400)
    with Server("serve", "--data", data, env=env) as server:
        compact(data)
        assert functions(server.url) == {"before", "wrong", "right"}
        assert "deleted" not in server.log()


def test_a_manifest_that_is_overwritten_under_the_server_is_rebuilt(tmp_path):
    data = tmp_path / "data"
    with Server("serve", "--data", data, "--retention", "365d") as server:
        push(server, "old", days_ago=200)
    with Server("serve", "--data", data, "--retention", "365d") as server:
        compact(data)
        with open(data / "manifest.db", "r+b") as manifest:
            manifest.write(b"x" * 100)
        push(server, "new")
        assert functions(server.url) == {"old", "new"}
        assert request(f"{server.url}/healthz").status == 200
        assert "manifest.db is damaged" in server.log()
    assert functions(data) == {"old", "new"}


def test_a_store_stops_short_of_filling_the_disk_and_says_so(tmp_path):
    require("namespaces")
    script = 'mount -t tmpfs -o size=10m tmpfs "$0" && exec "$@"'
    on_small_disk = ("unshare", "--mount", "sh", "-c", script, tmp_path)
    with Server("serve", "--data", tmp_path / "data", prefix=on_small_disk) as server:
        disk = Path(f"/proc/{server.process.pid}/root{tmp_path}")
        push(server, "before")
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - 900_000))
        push(server, "refused", status=503)
        assert shutil.disk_usage(disk).free > 700_000
        assert "deleted single samples" in server.log()
        assert "No space left on device" in server.log()
        (disk / "ballast").unlink()
        wait_for(lambda: "the store is writing again" in server.log())
        push(server, "after")
        assert functions(server.url) == {"before", "after"}
