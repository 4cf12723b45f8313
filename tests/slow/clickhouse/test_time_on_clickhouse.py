"""Every test of tests/test_time.py."""

import pytest

from test_time import *  # noqa: F401, F403


@pytest.fixture
def store(current, database):
    return ("--clickhouse", current.url, "--clickhouse-database", database)
