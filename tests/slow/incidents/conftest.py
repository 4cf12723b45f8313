"""Records each wave once, with only its chosen incidents, and prints the score at the end."""

from pathlib import Path

import pytest

from support.incidents.recording import record
from support.incidents.score import report, score
from support.machine import require

SCORES = pytest.StashKey()
CHOSEN = pytest.StashKey()


def pytest_addoption(parser):
    parser.addoption("--keep", type=Path, metavar="DIR", help="keep each wave's store here")
    parser.addoption("--replay", type=Path, metavar="DIR", help="score kept stores; run nothing")


def pytest_collection_finish(session):
    chosen = [getattr(item, "callspec", None) for item in session.items]
    incidents = [each.params["incident"] for each in chosen if each and "incident" in each.params]
    session.config.stash[CHOSEN] = {incident.name for incident in incidents}
    session.config.stash[SCORES] = {}


@pytest.fixture(scope="module")
def scored(request, tmp_path_factory):
    """Gives a wave's Score."""
    config = request.config
    kept = config.getoption("replay") or config.getoption("keep")
    if not config.getoption("replay"):
        require("root", "namespaces", "waits")
    scores, tried = config.stash[SCORES], set()

    def get(wave):
        if wave.name not in tried:
            tried.add(wave.name)
            folder = (kept or tmp_path_factory.mktemp("waves")) / wave.name
            if not config.getoption("replay"):
                record(wave.only(config.stash[CHOSEN]), folder)
            assert (folder / "planted.json").exists(), f"record it first, with --keep={kept}"
            scores[wave.name] = wave, score(wave, folder)
        assert wave.name in scores, "its wave failed"
        return scores[wave.name][1]

    return get


def pytest_terminal_summary(terminalreporter, config):
    if scores := config.stash.get(SCORES, None):
        terminalreporter.section("incidents")
        terminalreporter.write("\n".join(report(scores.values(), config.stash[CHOSEN])) + "\n")
