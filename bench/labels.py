"""What it costs a program to set a label through pilotlight/labels.h."""

from pathlib import Path

from bench.harness import ROOT, Report, measure


def run(report: Report, scratch: Path) -> None:
    program = scratch / "label_changes"
    measure(["gcc", "-O2", ROOT / "bench" / "label_changes.c", "-o", program])
    report.figure("replacing one of three labels", float(measure([program]).stdout), "ns")
