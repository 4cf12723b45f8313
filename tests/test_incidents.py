"""A few short and unmistakable incidents. `./dev test-incidents` has the rest."""

import dataclasses

import pytest

from support.incidents import catalog, truth
from support.incidents.load import Traffic, once
from support.incidents.model import Cause, Incident, Wave
from support.incidents.programs import SEARCH
from support.incidents.recording import record
from support.incidents.score import report, score
from support.machine import require

DEPLOY, END = 20, 42
KNOWN = {incident.name: incident for wave in catalog.WAVES for incident in wave.incidents}
INCIDENTS = (
    Incident(
        "cpu",
        "search",
        SEARCH,
        truth.grows("pricing_seconds", (0, DEPLOY), (DEPLOY, END), 2.5),
        (Cause("regression", "ScoreDocuments"),),
        load=0.5,
        restarts={DEPLOY: {"RULES": 600}},
    ),
    dataclasses.replace(
        KNOWN["cpp-waiting"],
        truth=truth.answers_slower("/availability", DEPLOY, 3),
        load=0.25,
        traffic=(Traffic("/availability", 8),),
        restarts={DEPLOY: {"LOOKUPS": 10}},
    ),
    KNOWN["cpp-convoy"],
    dataclasses.replace(KNOWN["cpp-deadlock"], traffic=(once("/split", 10), once("/merge", 10))),
)
WAVE = Wave("short", END, INCIDENTS)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    require("root", "namespaces", "waits")
    folder = tmp_path_factory.mktemp("incidents")
    record(WAVE, folder)
    return score(WAVE, folder)


@pytest.mark.parametrize("name", [incident.name for incident in INCIDENTS])
def test_findings_name_the_cause(scored, name):
    details = "\n".join(report([(WAVE, scored)], {name}))
    assert scored.planted[name]["happened"], details
    assert name in scored.named, details
