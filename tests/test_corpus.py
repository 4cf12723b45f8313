"""Public profiles of many tools, against totals that were computed apart from Pilotlight."""

import csv
import json
import os
from decimal import Decimal
from pathlib import Path

import pytest

from support.cli import ROOT, pilotlight
from support.machine import LACKS

CORPUS = Path(os.environ.get("PILOTLIGHT_CORPUS", ROOT.parent / "shared" / "corpus"))
NOT_STATED = "-"


def expected_rows():
    if not (CORPUS / "expected.tsv").exists():
        absent = pytest.mark.skip(reason=LACKS + "the corpus; set PILOTLIGHT_CORPUS")
        return [pytest.param(None, marks=absent)]
    with open(CORPUS / "expected.tsv", newline="", encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [pytest.param(row, id=f"{row['file']}:{row['sample_type']}") for row in rows]


@pytest.mark.parametrize("row", expected_rows())
def test_a_public_profile_gives_its_known_totals(row):
    choice = () if row["sample_type"] == NOT_STATED else ("-t", row["sample_type"])
    done = pilotlight("top", CORPUS / row["file"], *choice, "-n", 0, "--json")
    top = json.loads(done.stdout, parse_float=Decimal)
    leaves = [each for each in top["rows"] if each["self"] != 0 and each["name"] != "[no stack]"]
    found = {
        "total": top["total"],
        "distinct_leaf_functions": len(leaves),
        "top_self_function": leaves and leaves[0]["name"],
        "top_self_value": leaves and leaves[0]["self"],
    }

    stated = {key: row[key] for key in found if row[key] != NOT_STATED}
    assert {key: str(found[key]) for key in stated} == stated
    if "skipped" not in row["basis"] and "invalid" not in row["file"]:
        assert "skipped" not in done.stderr and "repaired" not in done.stderr
