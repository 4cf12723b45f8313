"""Names that come from elsewhere than the binary that ran: `symbols add`, and debuginfod."""

import functools
import http.server
import os
import shutil
import subprocess
import threading
from types import SimpleNamespace

import pytest

from support.capture import assert_share, folded, record, running, share
from support.cli import Server, pilotlight, refusal, wait_for
from support.workloads import build_workload

BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
NAMED = r";main;(sixty|sort_pair;.*thirty|ten_\[i\])"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """A program split as a release would be, and a recording of its stripped half."""
    folder = tmp_path_factory.mktemp("release")
    whole = build_workload("shares.c", f"-Wl,--build-id=0x{BUILD_ID}")
    stripped, debug = folder / "shares", folder / "shares.debug"
    subprocess.run(["objcopy", "--strip-all", whole, stripped], check=True)
    subprocess.run(["objcopy", "--only-keep-debug", whole, debug], check=True)
    recording = record(folder, stripped, 0.5)
    return SimpleNamespace(whole=whole, stripped=stripped, debug=debug, recording=recording)


@pytest.fixture
def recording(build, tmp_path):
    return shutil.copy(build.recording, tmp_path)


@pytest.fixture
def add(tmp_path):
    def run(*files, into, **options):
        return pilotlight("symbols", "add", *files, "--into", into, env=environment, **options)

    environment = os.environ | {"PILOTLIGHT_SYMBOLS_DIR": str(tmp_path / "added")}
    return run


@pytest.mark.parametrize("kind", ["whole", "debug"])
def test_a_recording_is_named_afterwards(build, recording, add, kind):
    before = folded(recording)
    assert_share(before, r";shares\+0x")
    assert share(before, NAMED) == 0
    assert "named" in add(getattr(build, kind), into=recording).stderr
    after = folded(recording)
    assert_share(after, NAMED)
    assert sum(after.values()) == sum(before.values())


def test_a_poorer_file_takes_nothing_away(build, recording, add, tmp_path):
    add(build.debug, into=recording)
    named = folded(recording)
    subprocess.run(["objcopy", "--strip-debug", build.whole, tmp_path / "symtab"], check=True)
    add(tmp_path / "symtab", into=recording)
    assert folded(recording) == named


def test_history_is_named_while_its_store_is_served(build, add, tmp_path):
    store = tmp_path / "store"
    pilotlight("export", build.recording, "-o", tmp_path / "cpu.pprof")
    pilotlight("import", tmp_path / "cpu.pprof", "--into", store)
    with Server("serve", "--data", store) as server:
        add(build.debug, into=store)
        assert_share(folded(server.url), NAMED)
    assert (store / "symbols" / f"{BUILD_ID}.debug").read_bytes() == build.debug.read_bytes()


def test_up_names_new_samples_from_a_file_that_was_added(build, add, tmp_path):
    store = tmp_path / "store"
    pilotlight("import", build.recording, "--into", store)
    add(build.debug, into=store)
    with running(build.stripped, 600) as program:
        with Server("up", "-p", program.pid, "-t", "cpu", "--data", store) as up:
            new = ("--where", f'{{pid="{program.pid}"}}')
            wait_for(lambda: folded(up.url, *new))
            wait_for(lambda: share(folded(up.url, *new), NAMED) > 0.9)


def test_files_that_do_not_help_are_refused(build, recording, add, tmp_path):
    other = build_workload("shares.c", "-O1")
    (tmp_path / "notes").write_text("no binary")
    for path, cause in [
        (other, f"is build {BUILD_ID}"),
        (build.stripped, "is stripped"),
        (tmp_path / "notes", "not an ELF file"),
        (tmp_path, "not a regular file"),
        (tmp_path / "absent", "No such file"),
    ]:
        [line] = add(path, into=recording, status=1).stderr.splitlines()
        assert cause in line
    assert folded(recording) == folded(build.recording)
    assert "No such file" in refusal("symbols", "add", build.debug, "--into", tmp_path / "none")
    assert not (tmp_path / "none").exists()


def test_one_bad_file_does_not_stop_the_rest(build, recording, add, tmp_path):
    add(tmp_path / "absent", build.debug, into=recording, status=1)
    assert_share(folded(recording), NAMED)


def test_debuginfod_is_asked_only_when_the_user_says_so(build, tmp_path):
    served = tmp_path / "served" / "buildid" / BUILD_ID
    served.mkdir(parents=True)
    shutil.copy(build.debug, served / "debuginfo")
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        plain = {name: value for name, value in os.environ.items() if "DEBUGINFOD" not in name}
        plain["DEBUGINFOD_CACHE_PATH"] = str(tmp_path / "cache")
        assert share(folded(record(tmp_path, build.stripped, 0.25, env=plain)), NAMED) == 0
        assert asked == []
        chosen = plain | {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"}
        assert_share(folded(record(tmp_path, build.stripped, 0.25, env=chosen)), NAMED)
        server.shutdown()
