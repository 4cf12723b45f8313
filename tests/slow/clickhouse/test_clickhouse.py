"""The store on real ClickHouse."""

import os
import subprocess

from support.cli import BUILD, ROOT, Server, pilotlight, pilotlight_json, refusal
from support.clickhouse import CLUSTER, urls


def check_conformance(nodes, cluster="", tests="*ClickHouse*"):
    subprocess.run([ROOT / "dev", "build", "store_test"], check=True)
    variables = {"PILOTLIGHT_TEST_CLICKHOUSE": urls(nodes), "PILOTLIGHT_TEST_CLUSTER": cluster}
    command = [BUILD / "tests/store_test", f"--gtest_filter={tests}", "--gtest_brief=1"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0 and "PASSED  ] 0 " not in done.stdout, done.stdout


def test_conformance_on_two_shards(shards):
    check_conformance(shards, CLUSTER)
    for node in shards:
        assert int(node.sql("SELECT sum(rows) FROM system.parts WHERE table = 'samples'")) > 500


def test_conformance_on_two_replicas(replicas):
    check_conformance(replicas, CLUSTER, "*RolledUpClickHouse*Model*:ClickHouseRollups.S*")


def test_conformance_on_a_current_release(current):
    check_conformance([current])


def test_a_shard_that_is_down_is_an_error_and_never_a_partial_answer(shards, tmp_path):
    def total():
        return pilotlight_json("top", server.url)["total"]

    with Server("serve", "--clickhouse", urls(shards), "--cluster", CLUSTER) as server:
        for number in range(12):
            (tmp_path / "app.folded").write_text(f"main;work{number} 5\n")
            pilotlight("import", tmp_path / "app.folded", "--into", server.url)
        assert total() == 60
        shards[1].stop()
        assert "ClickHouse" in refusal("top", server.url)
        shards[1].start()
        assert total() == 60


def test_what_is_wrong_with_the_cluster_is_said_in_one_line(shards):
    def serve(url, *flags, status=1):
        return refusal(
            "serve", "--listen", "127.0.0.1:0", "--clickhouse", url, *flags, status=status
        )

    first = shards[0]
    assert "knows no cluster 'x'" in serve(first.url, "--cluster", "x", status=2)
    assert "the URL of each" in serve(first.url, "--cluster", CLUSTER)
    wrong_password = serve(first.url.replace("//", "//default:secret@"))
    assert "name a user" in wrong_password and "secret" not in wrong_password
    first.sql("INSERT INTO pilotlight.format VALUES (9)")
    assert "has format 9" in serve(first.url)
    first.stop()
    assert first.url.removeprefix("http://") in serve(first.url)
