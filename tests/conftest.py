import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


def pytest_configure():
    from support.machine import refuse_unprivileged_ci

    refuse_unprivileged_ci()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI, a test that skips for any reason but what the machine lacks has failed."""
    from support.machine import IN_CI, LACKS

    report = (yield).get_result()
    if IN_CI and report.skipped and LACKS not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI, and not through support.machine: {report.longrepr}"


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports():
    from support.sanitizers import Reports

    with tempfile.TemporaryDirectory(prefix="pilotlight-reports-") as folder:
        reports = Reports(folder)
        yield reports
        reports.assert_none()  # From servers that outlived their last test.


@pytest.fixture(autouse=True)
def _fail_on_a_sanitizer_report(sanitizer_reports):
    yield
    sanitizer_reports.assert_none()


@pytest.fixture
def approx_cpu():
    """`pytest.approx` for nanoseconds on the sampling clock, given the kernel's count of them.

    The clock also runs while a hypervisor has the CPU, so what it took meanwhile may be added. That
    is known only for the whole machine, so the allowance stops at half of what is expected.
    """
    from support import capture

    before = capture.stolen_seconds()

    def approx(expected, rel):
        stolen = min((capture.stolen_seconds() - before) * 1e9, expected / 2)
        return pytest.approx(expected + stolen / 2, abs=rel * expected + stolen / 2)

    return approx


@pytest.fixture
def open_folder():
    """A folder that an ordinary user can reach and write, with a copy of the binary."""
    from support.cli import PILOTLIGHT

    with tempfile.TemporaryDirectory(prefix="pilotlight-") as name:
        os.chmod(name, 0o777)
        shutil.copy(PILOTLIGHT, name)
        yield Path(name)


@pytest.fixture
def dead_url():
    """A port that is this test's own, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
