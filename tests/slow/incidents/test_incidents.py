"""A default `up` names each planted problem, once, and finds nothing wrong with anything else."""

import pytest

from support.incidents.catalog import WAVES
from support.incidents.score import describe

CASES = [
    pytest.param(wave, incident, id=f"{wave.name}:{incident.name}")
    for wave in WAVES
    for incident in wave.incidents
]


def fail(reason):
    pytest.fail(reason, pytrace=False)  # The final table has the details.


@pytest.mark.parametrize("wave, incident", CASES)
def test_incident(scored, wave, incident):
    score = scored(wave)
    planted = score.planted.get(incident.name)
    if not planted or not planted["happened"]:
        fail(f"it did not happen as planned: {planted['truth'] if planted else 'not recorded'}")
    if incident.causes and incident.name not in score.named:
        fail(f"not named: {incident.causes[0].kind} in {incident.causes[0].function}")
    if others := score.on(incident.service) + score.on_bystanders():
        fail(f"not planted: {describe(others[0])}")
