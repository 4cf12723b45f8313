"""Nothing is lost in ClickHouse but by an explicit limit, and its faults are never a sender's."""

import subprocess
import time

import pytest

from support.capture import folded, total
from support.cli import Server, pilotlight, refusal, wait_for
from support.clickhouse import CLUSTER, compact, debian_shards, urls
from support.otlp import otlp
from support.wire import TICK, cpu_pprof, ingest, message, request

NOW = int(time.time())
DAY = 86400
ALL_TIME = ("--from", NOW - 400 * DAY)


@pytest.fixture
def serve(current, database):
    return lambda *flags: Server(
        "serve", "--clickhouse", current.url, "--clickhouse-database", database, *flags
    )


def push_days_ago(url, *days):
    for age in days:
        ingest(url, "api", f"age{age} 1", from_=NOW - age * DAY)


def serve_on(node, *flags):
    return Server("serve", "--clickhouse", node.url, *flags)


def test_the_retention_is_the_databases_own(serve):
    with serve("--retention", "365d") as server:
        push_days_ago(server.url, 200, 20)
    with serve() as server:
        push_days_ago(server.url, 300)
        assert set(folded(server.url, *ALL_TIME)) == {"age300", "age200", "age20"}
    with serve("--retention", "30d") as server:
        wait_for(lambda: server.log().count("deleted history") == 2, what="the log")
        assert time.strftime("%F", time.gmtime(NOW - 200 * DAY)) in server.log()
    with serve() as server:
        assert set(folded(server.url, *ALL_TIME)) == {"age20"}
        ingest(server.url, "api", "main 1", from_=NOW - 40 * DAY, status=400)


def test_a_running_server_follows_a_longer_retention(serve):
    with serve() as first, serve("--retention", "365d"):
        push_days_ago(first.url, 200)
        assert total(first.url, *ALL_TIME) == TICK


def test_an_acknowledged_push_was_synced(serve, current):
    def syncs():
        events = "SELECT sum(value) FROM system.events WHERE event = '{}'"
        return [int(current.sql(events.format(name))) for name in ("FileSync", "DirectorySync")]

    with serve() as server:
        ingest(server.url, "api", "main 1")
        before = syncs()
        ingest(server.url, "api", "main 1")
        assert all(after > earlier for after, earlier in zip(syncs(), before))


def test_lost_stacks_spoil_no_query_and_are_written_again(serve, current, database):
    with serve() as server:
        ingest(server.url, "api", "main;a 1\nmain;b 2")
        current.sql(f"TRUNCATE TABLE {database}.dictionary")
        assert folded(server.url) == {"[lost]": 3 * TICK}
        done = pilotlight("top", server.url)
        assert "ClickHouse has lost" in done.stdout + done.stderr
        ingest(server.url, "api", "main;a 1")
        assert folded(server.url) == {"main;a": 2 * TICK, "[lost]": 2 * TICK}


def test_a_day_too_large_to_drop_expires(serve, current, database):
    with serve() as server:
        push_days_ago(server.url, 50, 5)
    current.sql("SET max_partition_size_to_drop = 1")
    try:
        with serve("--retention", "30d"):
            samples = f"SELECT count() FROM {database}.samples WHERE kind = 1"
            wait_for(lambda: current.sql(samples) == "1", what="the old day to go")
    finally:
        current.sql("SET max_partition_size_to_drop = DEFAULT")


def test_a_day_too_large_to_drop_expires_on_an_old_release(tmp_path):
    node = debian_shards(tmp_path, "<max_partition_size_to_drop>1</max_partition_size_to_drop>")[0]
    node.start()
    try:
        with serve_on(node) as server:
            push_days_ago(server.url, 50, 5)
        with serve_on(node, "--retention", "30d") as server:
            samples = "SELECT count() FROM pilotlight.samples WHERE kind = 1"
            wait_for(lambda: node.sql(samples) == "1", what="the old day to go")
            assert "power cut" in server.log()
    finally:
        node.stop()


def test_rollups_go_on_while_expiry_fails(shards):
    node = shards[0]
    with serve_on(node) as server:
        push_days_ago(server.url, 5)
    # A table of this engine has no partitions to drop.
    node.sql("DROP TABLE pilotlight.names")
    node.sql(
        "CREATE TABLE pilotlight.names (day UInt32, file_id String, added Int64, data String)"
        " ENGINE = Memory"
    )
    node.sql("INSERT INTO pilotlight.names VALUES (1, 'ab', 0, '')")
    compact(lambda: serve_on(node), node, "pilotlight.samples", epochs=2)
    assert node.sql("SELECT uniqExact(run) FROM pilotlight.sums") == "1"
    with serve_on(node) as server:
        wait_for(lambda: "put off" in server.log(), what="the warning")


def test_lost_rollups_are_answered_from_the_samples(shards):
    node = shards[0]
    with serve_on(node) as server:
        push_days_ago(server.url, 1)
    compact(lambda: serve_on(node), node, "pilotlight.samples", epochs=2)
    with serve_on(node) as server:
        node.sql("DROP TABLE pilotlight.sums")
        assert "ClickHouse" in refusal("top", server.url, *ALL_TIME)
        wait_for(lambda: pilotlight("top", server.url, *ALL_TIME, status=None).returncode == 0)
        assert total(server.url, *ALL_TIME) == TICK


def test_a_table_that_another_shard_loses_is_made_again(shards):
    with Server("serve", "--clickhouse", urls(shards), "--cluster", CLUSTER) as server:
        shards[1].sql("DROP TABLE pilotlight.types")
        wait_for(lambda: "types" in shards[1].sql("SHOW TABLES FROM pilotlight").split())
        wait_for(lambda: request(f"{server.url}/ingest", "main 1", name="api").status == 200)


def grpc_status(url, body):
    command = ["curl", "-si", "--noproxy", "*", "--http2-prior-knowledge", "--data-binary", "@-"]
    command += ["-H", "Content-Type: application/grpc", url]
    framed = b"\0" + len(body).to_bytes(4, "big") + body
    answer = subprocess.run(command, input=framed, capture_output=True, check=True).stdout
    return int(answer.split(b"grpc-status:")[1].split()[0])


def test_a_failing_store_is_worth_a_retry_on_every_route(shards):
    node = shards[0]
    resource = {"resource": {}, "at": NOW, "samples": [("main", [TICK])]}
    name = message((1, "__name__"), (2, "process_cpu"))
    series = message((1, message((1, name), (2, message((1, cpu_pprof({"main": 1})))))))
    service = "opentelemetry.proto.collector.profiles.v1development.ProfilesService"

    def assert_retryable(url):
        ingest(url, "api", "main 1", status=503)
        for path, body in (
            ("v1development/profiles", otlp(resource)),
            ("push.v1.PusherService/Push", series),
        ):
            headers = {"Content-Type": "application/x-protobuf"}
            assert request(f"{url}/{path}", body, headers).status == 503
        assert grpc_status(f"{url}/{service}/Export", otlp(resource)) == 14

    def health(url):
        return request(f"{url}/healthz").status

    with serve_on(node) as server:
        ingest(server.url, "api", "main 1")
        node.sql("RENAME TABLE pilotlight.dictionary TO pilotlight.moved")
        ingest(server.url, "api", "other 1", status=503)
        assert health(server.url) == 503 and "cannot store" in server.log()
        wait_for(lambda: request(f"{server.url}/ingest", "main 1", name="api").status == 200)
        assert folded(server.url) == {"main": 2 * TICK}

        node.stop()
        wait_for(lambda: health(server.url) == 503, what="the probe")
        assert_retryable(server.url)
        node.start()
        wait_for(lambda: health(server.url) == 200, what="the probe")
        ingest(server.url, "api", "main 1")
