"""Stores and recordings through the command line. Their unit tests go into the details."""

import shutil
import time

from support.cli import ROOT, Server, pilotlight, pilotlight_json, refusal

FIXTURES = ROOT / "tests/fixtures/format-1"


def test_import_takes_a_recording_whole_and_once(tmp_path):
    (original,) = FIXTURES.glob("*.pilot")
    recording, data = shutil.copy(original, tmp_path), tmp_path / "data"
    flags = ("--into", data, "--at", int(time.time()) - 86400, "--label", "run=first")
    for _ in range(2):
        pilotlight("import", recording, *flags)
    before = pilotlight_json("top", recording)
    after = pilotlight_json("top", data, "--where", '{run="first"}')
    assert (after["total"], after["samples"]) == (before["total"], before["samples"])
    assert after["rows"][0]["name"] == before["rows"][0]["name"]


def test_import_reaches_a_store_running_or_not_and_keeps_to_its_retention(tmp_path):
    data, folded = tmp_path / "data", tmp_path / "app.folded"

    def add(value, *flags):
        folded.write_text(f"main;work {value}\n")
        return ("import", folded, "--into", data, *flags)

    pilotlight(*add(1))
    with Server("serve", "--data", data, "--retention", "2d") as server:
        pilotlight(*add(10, "--at", "1d"))
        assert "older than the retention of 2d" in refusal(*add(5, "--at", "3d"))
        assert pilotlight_json("top", server.url)["total"] == 11
    pilotlight(*add(100))
    assert "older than the retention of 2d" in refusal(*add(5, "--at", "3d"))
    assert pilotlight_json("top", data)["total"] == 111


def test_what_the_first_format_stored_is_read_without_being_changed(tmp_path):
    copy = shutil.copytree(FIXTURES, tmp_path / "copy")
    for source in ("recording.pilot", "store"):
        top = pilotlight_json("top", copy / source, "-n", 0)
        assert top["total"] == 71318919564030771493
        assert "named_later" in [row["name"] for row in top["rows"]]
    for file in (path for path in copy.rglob("*") if path.is_file()):
        assert file.read_bytes() == (FIXTURES / file.relative_to(copy)).read_bytes()


def test_what_is_no_store_or_cut_short_is_refused(tmp_path):
    assert "holds no store" in refusal("top", tmp_path)
    cut = tmp_path / "cut.pilot"
    cut.write_bytes((FIXTURES / "recording.pilot").read_bytes()[:20_000])
    assert "is damaged" in refusal("top", cut)
    assert "--clickhouse" in refusal("serve", "--listen", "127.0.0.1:0", "--cluster", "x", status=2)
