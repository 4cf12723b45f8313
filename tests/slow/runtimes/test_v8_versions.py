"""JavaScript's frames, with each supported line of Node, and the refusal of another."""

import pytest

from support.capture import assert_share, folded
from support.cli import pilotlight_json
from support.conda import conda_prefix
from support.node import CHAIN, Checks, record_steady


@pytest.fixture(scope="module", params=[20, 22, 24])
def node(request):
    return conda_prefix(f"nodejs={request.param}") / "bin" / "node"


class TestVersions(Checks):
    pass


def test_an_unknown_version_gives_native_frames_and_a_warning(tmp_path):
    selection = record_steady(tmp_path, conda_prefix("nodejs=18") / "bin" / "node", CHAIN)
    stacks = folded(*selection)
    assert_share(stacks, r"^_start;.*\[anonymous code\]")
    assert not any("inner" in stack for stack in stacks)
    warnings = pilotlight_json("check", selection[0], status=None)["warnings"]
    assert any("V8 10.2 is unknown" in warning["message"] for warning in warnings), warnings
