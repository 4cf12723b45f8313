"""What is stored is its owner's alone, and no write follows a link that another user planted."""

import os
import stat

import pytest

from support.capture import running, total
from support.cli import PILOTLIGHT, Server, pilotlight, refusal, wait_for
from support.machine import require
from support.workloads import build_workload

OTHER = 65534
UNMASKED = {"umask": 0}


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "p.folded").write_text("main;parse 3\n")
    return tmp_path / "p.folded"


@pytest.fixture
def precious(tmp_path):
    """A folder of root's, which the test must leave as it is."""
    require("root")
    folder = tmp_path / "precious"
    folder.mkdir()
    (folder / "file").write_text("precious")
    yield folder
    assert os.listdir(folder) == ["file"]
    assert (folder / "file").read_text() == "precious"
    assert folder.stat().st_uid == (folder / "file").stat().st_uid == 0


@pytest.fixture(params=[(0, 0o1777), (0, 0o770), (OTHER, 0o755)], ids=["sticky", "group", "theirs"])
def shared(request, tmp_path, precious):
    """A folder that others can write, with links to the precious folder and file."""
    owner, mode = request.param
    folder = tmp_path / "shared"
    folder.mkdir()
    os.chown(folder, owner, OTHER)
    folder.chmod(mode)
    (folder / "folder").symlink_to(precious)
    (folder / "file").symlink_to(precious / "file")
    (folder / "dangling").symlink_to(precious / "new")
    os.lchown(folder / "file", OTHER, OTHER)
    return folder


def open_to_others(folder):
    paths = [folder, *folder.rglob("*")]
    return [path for path in paths if stat.S_IMODE(path.lstat().st_mode) & 0o077]


def test_stores_recordings_spools_and_caches_are_private_whatever_the_umask(
    tmp_path, profile, dead_url
):
    require("bpf")
    home = tmp_path / "home"
    home.mkdir(0o700)
    program = build_workload("shares.c")
    cache = ("--cache-dir", home / "cache")
    pilotlight("record", *cache, "-o", home / "r.pilot", "--", program, 0.5, **UNMASKED)
    with Server("serve", "--data", home / "new/data", **UNMASKED):
        pilotlight("import", profile, "--into", home / "new/data", **UNMASKED)
        pilotlight("symbols", "add", program, "--into", home / "new/data", **UNMASKED)
        assert open_to_others(home) == []
    agent = ("agent", "-p", os.getpid(), "-t", "cpu", *cache, "--server", dead_url)
    with running(PILOTLIGHT, *agent, "--spool", home / "spool", **UNMASKED):
        wait_for(lambda: list(home.glob("spool/*.batch")))
    assert list(home.glob("cache/*")) and list(home.glob("new/data/symbols/*"))
    assert open_to_others(home) == []


def test_an_export_follows_no_planted_link(shared, profile):
    for name in ("file", "dangling", "folder/new", "folder/file"):
        assert "planted" in refusal("export", profile, "--format", "folded", "-o", shared / name)
    os.mkfifo(shared / "pipe")
    os.chown(shared / "pipe", OTHER, OTHER)
    assert "planted" in refusal("export", profile, "--format", "folded", "-o", shared / "pipe")


def test_an_export_replaces_a_hard_link(shared, precious, profile):
    os.link(precious / "file", shared / "out.folded")
    pilotlight("export", profile, "-o", shared / "out.folded")
    assert (shared / "out.folded").read_text() == "main;parse 3\n"


def test_a_store_follows_no_planted_link(shared, profile):
    for name in ("folder", "dangling", "folder/data"):
        assert "planted" in refusal("serve", "--listen", "0", "--data", shared / name)
        assert "planted" in refusal("import", profile, "--into", shared / name)


@pytest.mark.parametrize("plant", [os.symlink, os.link])
@pytest.mark.parametrize(
    "name", ["manifest.db-journal", "manifest.db.draft", "00000001.head-journal", "writer.sock"]
)
def test_links_inside_a_store_lead_nowhere(tmp_path, precious, profile, plant, name):
    store = tmp_path / "store"
    store.mkdir()
    os.chown(store, OTHER, OTHER)
    plant(precious / "file", store / name)
    pilotlight("import", profile, "--into", store)
    assert total(store) == 3


def test_a_recording_follows_no_planted_link(shared, precious, profile):
    require("bpf")
    for name in ("file", "dangling", "folder/new"):
        assert "link" in refusal("record", "-o", shared / name, "--", "true")
    (shared / "r.pilot-journal").symlink_to(precious / "file")
    pilotlight("record", "-o", shared / "r.pilot", "--", "true")

    (shared / "alias").symlink_to("r.pilot")
    assert "planted" in refusal("import", profile, "--into", shared / "alias")
    os.link(precious / "file", shared / "r.pilot-journal")
    assert "planted" in refusal("import", profile, "--into", shared / "r.pilot")


def test_spools_caches_and_added_symbols_follow_no_planted_link(shared, tmp_path, dead_url):
    require("bpf")
    agent = ("agent", "-p", os.getpid(), "--server", dead_url)
    assert "planted" in refusal(*agent, "--spool", shared / "folder/spool")
    program, recording = build_workload("shares.c"), tmp_path / "r.pilot"
    pilotlight(
        "record", "-F", 999, "--cache-dir", shared / "folder", "-o", recording, "--", program, 0.3
    )
    elsewhere = {**os.environ, "PILOTLIGHT_SYMBOLS_DIR": shared / "folder/symbols"}
    assert (
        "planted"
        in pilotlight("symbols", "add", program, "--into", recording, env=elsewhere).stderr
    )


def test_links_that_nobody_else_could_have_made_are_followed(tmp_path, profile):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real/../real")
    (tmp_path / "out.folded").symlink_to("link/target")
    pilotlight("import", profile, "--into", "link/data", cwd=tmp_path)
    pilotlight("export", tmp_path / "real/data", "-o", tmp_path / "out.folded")
    assert (tmp_path / "real/target").read_text() == "main;parse 3\n"
    to_output = ("export", profile, "--format", "folded", "-o")
    assert pilotlight(*to_output, "/dev/stdout").stdout == "main;parse 3\n"
    (tmp_path / "loop").symlink_to("loop")
    assert "Too many levels" in refusal(*to_output, tmp_path / "loop")
