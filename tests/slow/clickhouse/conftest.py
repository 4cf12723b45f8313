import itertools

import pytest

from support.clickhouse import ZooKeeper, chdb_node, debian_replicas, debian_shards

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


@pytest.fixture
def keeper(tmp_path):
    for (node,) in running([ZooKeeper(tmp_path)]):
        yield node


@pytest.fixture
def replicas(tmp_path, keeper):
    yield from running(debian_replicas(tmp_path, keeper))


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
