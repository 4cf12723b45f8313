"""The store on real ClickHouse."""

import os
import subprocess

import pytest

from support.cli import BUILD, ROOT
from support.clickhouse import CLUSTER, chdb_node, debian_shards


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
def current(tmp_path):
    yield from running([chdb_node(tmp_path)])


def urls(nodes):
    return ",".join(node.url for node in nodes)


def check_conformance(nodes, cluster=""):
    subprocess.run([ROOT / "dev", "build", "store_test"], check=True)
    variables = {"PILOTLIGHT_TEST_CLICKHOUSE": urls(nodes), "PILOTLIGHT_TEST_CLUSTER": cluster}
    command = [BUILD / "tests/store_test", "--gtest_filter=*ClickHouse*", "--gtest_brief=1"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0 and "PASSED  ] 0 " not in done.stdout, done.stdout


def test_conformance_on_two_shards(shards):
    check_conformance(shards, CLUSTER)
    for node in shards:
        assert int(node.sql("SELECT sum(rows) FROM system.parts WHERE table = 'samples'")) > 500


def test_conformance_on_a_current_release(current):
    check_conformance(current)
