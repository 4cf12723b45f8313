"""Tables of format 1 open whole."""

import time

from support.capture import folded
from support.cli import ROOT, Server, wait_for
from support.clickhouse import CLUSTER, compact, urls
from support.wire import TICK, ingest

NOW = int(time.time())
DAY = 86400
ALL_TIME = ("--from", NOW - 400 * DAY)
TABLES = dict(
    line.split(" ", 1)
    for line in (ROOT / "tests/fixtures/format-1/clickhouse.sql").read_text().splitlines()
)
STORED = {"main;age200": TICK, "main;age20": 2 * TICK, "main;age0": TICK}


def make_old_tables(node, database, replica=None):
    """With `replica`, as the first release told users to make them."""
    node.sql(f"CREATE DATABASE {database}")
    for name, definition in TABLES.items():
        if replica:
            engine = f"ReplicatedReplacingMergeTree('/by_hand/{name}', '{replica}')"
            definition = definition.replace("ReplacingMergeTree", engine)
            columns = definition.partition(" ENGINE")[0]
            twin = f"Distributed({CLUSTER}, {database}, {name}, 1)"
            node.sql(f"CREATE TABLE {database}.{name}_all {columns} ENGINE = {twin}")
        node.sql(f"CREATE TABLE {database}.{name} {definition}")


def old_columns(node, database):
    query = f"SELECT name FROM system.columns WHERE database = '{database}' AND table = 'samples'"
    return ", ".join(name for name in node.sql(query).split() if name != "epoch")


def fill(node, database, *flags):
    """That release wrote the same rows, but had no settings or receipts."""
    source = f"{database}_new"
    with Server("serve", *flags, "--clickhouse-database", source, "--retention", "365d") as server:
        ingest(server.url, "api", "main;age200 1", from_=NOW - 200 * DAY)
        ingest(server.url, "api", "main;age20 2", from_=NOW - 20 * DAY)
        ingest(server.url, "api", "main;age0 1", from_=NOW - 60)
    for table in ("types", "dictionary"):
        node.sql(f"INSERT INTO {database}.{table} SELECT * FROM {source}.{table}")
    rows = f"SELECT {old_columns(node, database)} FROM {source}.samples WHERE kind <= 1"
    node.sql(f"INSERT INTO {database}.samples {rows}")
    node.sql(f"INSERT INTO {database}.format VALUES (1)")


def check_upgrade(node, database, samples, *flags):
    def serve(*more):
        return Server("serve", *flags, "--clickhouse-database", database, *more)

    with serve() as server:
        assert folded(server.url, *ALL_TIME) == STORED
        assert "with --retention" in server.log() and "with --raw-retention" in server.log()
        # A server that is still to be upgraded names no columns.
        columns = old_columns(node, database).replace("batch_low", "batch_low + 1")
        node.sql(f"INSERT INTO {samples} SELECT {columns} FROM {samples} WHERE kind <= 1")
        ingest(server.url, "api", "main;today 1")
    stored = {stack: 2 * value for stack, value in STORED.items()} | {"main;today": TICK}

    def count(condition):
        return int(node.sql(f"SELECT count() FROM {samples} WHERE {condition}"))

    compact(serve, node, samples, epochs=4)
    assert count("kind = 1") == 7
    assert "rollup" not in node.sql(f"SHOW TABLES FROM {database}")
    with serve("--raw-retention", "3d") as server:
        assert folded(server.url, *ALL_TIME) == stored
    compact(serve, node, samples, epochs=4)
    wait_for(lambda: count("kind = 1") == 3, what="the old samples to go")
    with serve() as server:
        assert folded(server.url, *ALL_TIME) == stored


def test_on_a_current_release(current, database):
    make_old_tables(current, database)
    fill(current, database, "--clickhouse", current.url)
    check_upgrade(current, database, f"{database}.samples", "--clickhouse", current.url)
    engines = current.sql(f"SELECT engine_full FROM system.tables WHERE database = '{database}'")
    for engine in engines.splitlines():
        assert "fsync_after_insert = 1" in engine and "fsync_part_directory = 1" in engine


def test_replicas_that_were_made_by_hand(replicas):
    flags = ("--clickhouse", urls(replicas), "--cluster", CLUSTER)
    for number, node in enumerate(replicas, 1):
        make_old_tables(node, "old", replica=number)
    fill(replicas[0], "old", *flags)
    check_upgrade(replicas[0], "old", "old.samples_all", *flags)
