"""Java's locks and threads, on this machine's JVM. tests/slow/runtimes has the other versions."""

import platform

import pytest

from support import java_waits as checks
from support.capture import OWN_PID_NAMESPACE
from support.java import own_jdk
from support.machine import LACKS

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64", reason=LACKS + "x86-64, on which HotSpot's frames are known"
)


@pytest.mark.parametrize(("kind", "waiters"), [("new-monitor", 3), ("reentrant", 8), ("read", 1)])
def test_the_holder_is_blamed(tmp_path, kind, waiters):
    checks.check_holder(tmp_path, own_jdk(), kind, waiters)


def test_a_deadlock_within_one_method_is_a_cycle(tmp_path):
    checks.check_deadlock(tmp_path, own_jdk())


def test_names_are_whole_in_a_container(tmp_path):
    checks.check_names(tmp_path, own_jdk(), prefix=OWN_PID_NAMESPACE)
