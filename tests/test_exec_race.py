"""A process that is sampled in the middle of exec still gets its own labels."""

import sys

from support.capture import by_label, record
from support.workloads import build_workload

# Laying out so many arguments keeps exec busy for milliseconds.
LAUNCHER = """
import subprocess, sys
for _ in range(8):
    subprocess.run([sys.argv[1], "plain", "0.1"] + [""] * 150_000, env={"OTEL_SERVICE_NAME": "api"})
"""


def test_the_service_name_is_read_once_exec_has_set_it(tmp_path):
    recording = record(tmp_path, sys.executable, "-c", LAUNCHER, build_workload("stacks.c"))
    assert set(by_label(recording, "service_name", "--focus", "^leaf$")) == {"api"}
