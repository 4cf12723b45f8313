"""A real compiler that no other module knows, through each of the files that it can write."""

import pytest

from support.capture import assert_share, folded, record
from support.cli import pilotlight_json
from support.conda import conda_prefix
from support.workloads import SOURCES


@pytest.mark.parametrize("file", ["map", "dump"])
def test_erlang(tmp_path, monkeypatch, file):
    monkeypatch.setenv("ERL_FLAGS", f"+JPperf {file} +S 1")
    escript = conda_prefix("erlang") / "bin" / "escript"
    recording = record(tmp_path, escript, SOURCES / "jit" / "hot.escript")
    assert_share(folded(recording), r"churn/2_\[j\]", 0.4)
    if file == "dump":
        hottest = pilotlight_json("top", recording, "--by", "line")["rows"][0]["name"]
        assert "hot.escript:7" in hottest
