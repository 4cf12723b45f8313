"""Each version of .NET shows its own methods, with lines, in their order among native frames."""

import shutil

import pytest

from support.capture import amount, assert_share, describe, record, record_timed, share
from support.cli import pilotlight_json
from support.cpython import folded
from support.dotnet import build_dotnet
from support.scripts import totals_by_comment
from support.workloads import SOURCES

SOURCE = SOURCES / "dotnet/Cart.cs"
MAIN = r"^[^\[].*;coreclr_execute_assembly;.*Shop\.Cart\.Main;"
SHAPES = [
    MAIN + r".*Shop\.Shelf\.Count;Shop\.Cart\.Spin",
    MAIN + r".*Cart\.Sort;.*System\.Collections\..*;Shop\.Cart\.Sort\.lambda0;Shop\.Cart\.Spin",
    MAIN + r".*qsort.*;Shop\.Cart\.Native\.lambda0;Shop\.Cart\.Spin",
    MAIN + r".*Cart\.Recover;.*Cart\.Recover;Shop\.Cart\.Spin",
    MAIN + r"\[dynamic priceRule\];Shop\.Cart\.Spin",
    r"^[^\[].*WorkerThreadStart;.*;Shop\.Cart\.Fetch;Shop\.Cart\.Spin",
]


@pytest.mark.parametrize("version", [8, 9, 10])
@pytest.mark.parametrize(
    "debug, flags", [("portable", ()), ("embedded", ()), ("portable", ("--no-bpf",))], ids=str
)
def test_methods_and_lines(tmp_path, version, debug, flags):
    command = build_dotnet(version, SOURCE, tmp_path, debug)
    record(tmp_path, *command, 0)  # So that its unwind tables are cached.
    recording, own = record_timed(tmp_path, *command, 4, flags=("-F", 999, *flags))
    stacks = folded(recording)
    heavy, light = (amount(stacks, MAIN + rf".*Cart\.{name}") for name in ("Heavy", "Light"))
    assert heavy + light > 0.9 * (own["heavy"] + own["light"]), describe(stacks)
    expected = own["heavy"] / (own["heavy"] + own["light"])
    assert heavy / (heavy + light) == pytest.approx(expected, abs=0.03)
    assert share(stacks, r"^\[cut|\[unread") < 0.01, describe(stacks)
    assert [shape for shape in SHAPES if amount(stacks, shape) == 0] == []
    for function, comment in (("Spin", "hot line."), ("Heavy", "heavy call."), ("Timed", "call.")):
        lines = totals_by_comment(recording, SOURCE, f"Cart.{function}")
        assert lines[comment] > 0.9 * lines.total(), lines
    rows = pilotlight_json("top", recording, "--by", "caller", "--focus", "IntroSort")["rows"]
    assert rows[0]["name"].startswith("Shop.Cart."), rows


def test_waits_have_methods_and_another_builds_lines_are_not_used(tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/Cart.cs").write_text("\n" + SOURCE.read_text())
    build_dotnet(10, tmp_path / "other/Cart.cs", tmp_path / "other")
    command = build_dotnet(10, SOURCE, tmp_path)
    shutil.copy(tmp_path / "other/Cart.pdb", tmp_path)
    recording = record(tmp_path, *command, 0.5, flags=("-t", "cpu,offcpu"))
    waits = folded(recording, "-t", "offcpu", "--where", '{wait="sleep"}', "--focus", "Nap")
    assert_share(waits, MAIN + r"Shop\.Cart\.Nap;System\.Threading\.Thread\.Sleep;")
    rows = pilotlight_json("top", recording, "--by", "line", "-n", 0)["rows"]
    assert not any("Cart.cs" in row["name"] for row in rows)
