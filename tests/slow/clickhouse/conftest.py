import itertools

import pytest

from support.clickhouse import chdb_node, debian_shards

DATABASES = itertools.count()


def running(nodes):
    try:
        for node in nodes:
            node.start()
        yield nodes
    finally:
        for node in nodes:
            node.stop()


@pytest.fixture
def shards(tmp_path):
    yield from running(debian_shards(tmp_path))


@pytest.fixture(scope="session")
def current(tmp_path_factory):
    """One node of the current release, on which each test takes a `database` of its own."""
    node = chdb_node(tmp_path_factory.mktemp("chdb"))
    try:
        node.start()
        yield node
    finally:
        node.stop()


@pytest.fixture
def database():
    return f"test{next(DATABASES)}"
