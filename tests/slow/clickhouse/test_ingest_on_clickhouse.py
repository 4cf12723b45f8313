"""Every test of tests/test_ingest.py, and those that need several servers."""

import pytest

from support.cli import Server
from support.wire import push
from test_ingest import *  # noqa: F401, F403
from test_ingest import between, goroutines


@pytest.fixture
def store(current, database):
    return ("--clickhouse", current.url, "--clickhouse-database", database)


def test_scraped_gauges_add_up_when_two_servers_take_turns(store, url):
    with Server("serve", *store) as other:
        for scrape in range(8):
            scraped = [goroutines(pod, 15 * scrape + 5 * pod) for pod in range(3)]
            push((url, other.url)[scrape % 2], *scraped)
    assert between(url, "goroutine", 30, 120) == 300
