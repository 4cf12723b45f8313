"""Real ClickHouse nodes on loopback: Debian's server, and the current release through chdb."""

import contextlib
import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

from support.cli import BUILD, wait_for

CLUSTER = "main"
CHDB = "chdb-core==26.9.0"

CONFIG = """<yandex>
  <logger><level>warning</level><log>{home}/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
  <path>{home}/data/</path><tmp_path>{home}/data/tmp/</tmp_path>
  <mark_cache_size>67108864</mark_cache_size>
  <users_config>config.xml</users_config>
  <profiles><default>
    <background_pool_size>4</background_pool_size>
    <skip_unavailable_shards>1</skip_unavailable_shards>
  </default></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <networks><ip>127.0.0.1</ip></networks>
  </default></users>
  <remote_servers><main>{shards}</main></remote_servers>
  {more}
</yandex>"""
REPLICA = "<replica><host>127.0.0.1</host><port>{}</port></replica>"
REPLICATION = """
  <interserver_http_host>127.0.0.1</interserver_http_host>
  <interserver_http_port>{port}</interserver_http_port>
  <zookeeper>
    <node><host>127.0.0.1</host><port>{keeper}</port></node>
    <session_timeout_ms>10000</session_timeout_ms>
  </zookeeper>
  <distributed_ddl><path>/clickhouse/ddl</path></distributed_ddl>
  <macros><shard>1</shard><replica>{port}</replica></macros>"""
ZOOKEEPER = """dataDir={home}
clientPort={port}
clientPortAddress=127.0.0.1
admin.enableServer=false
forceSync=no
"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [bound.getsockname()[1] for bound in sockets]
    for bound in sockets:
        bound.close()
    return ports


class Node:
    def __init__(self, command, port, **options):
        self._command, self._options = command, options
        self.url = f"http://127.0.0.1:{port}"
        self.process = None

    def start(self):
        self.process = subprocess.Popen(self._command, **self._options)
        wait_for(self._answers, what="ClickHouse to start")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def sql(self, statement):
        with urllib.request.urlopen(self.url, statement.encode(), timeout=60) as answer:
            return answer.read().decode().strip()

    def _answers(self):
        assert self.process.poll() is None, "ClickHouse ended"
        try:
            return self.sql("SELECT 1") == "1"
        except OSError:
            return False


class ZooKeeper(Node):
    def __init__(self, directory):
        (self.port,) = free_ports(1)
        config = directory / "zoo.cfg"
        config.write_text(ZOOKEEPER.format(home=directory / "zookeeper", port=self.port))
        java = [
            "java",
            "-Xmx256m",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            "/usr/share/java/zookeeper.jar",
        ]
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        super().__init__([*java, main, config], self.port, stderr=subprocess.DEVNULL)

    def _answers(self):
        assert self.process.poll() is None, "ZooKeeper ended"
        with contextlib.suppress(OSError), socket.create_connection(
            ("127.0.0.1", self.port), 2
        ) as to:
            to.sendall(b"srvr")
            return b"Mode: standalone" in to.makefile("rb").read()


def debian_node(directory, http, tcp, shards, more):
    home = directory / str(http)
    home.mkdir()
    config = CONFIG.format(home=home, http=http, tcp=tcp, shards=shards, more=more)
    (home / "config.xml").write_text(config)
    command = ["/usr/sbin/clickhouse-server", f"--config-file={home}/config.xml"]
    return Node(command, http, cwd=home, stderr=subprocess.DEVNULL)


def debian_shards(directory, more_config=""):
    ports = free_ports(4)
    shards = "".join(f"<shard>{REPLICA.format(port)}</shard>" for port in ports[2:])
    return [debian_node(directory, *pair, shards, more_config) for pair in zip(ports, ports[2:])]


def debian_replicas(directory, keeper):
    ports = free_ports(6)
    replicas = "".join(REPLICA.format(port) for port in ports[2:4])
    shard = f"<shard><internal_replication>true</internal_replication>{replicas}</shard>"
    return [
        debian_node(directory, http, tcp, shard, REPLICATION.format(port=port, keeper=keeper.port))
        for http, tcp, port in zip(ports, ports[2:], ports[4:])
    ]


def urls(nodes):
    return ",".join(node.url for node in nodes)


def compact(serve, node, samples, epochs):
    """Has a server that is started by `serve()` end so many epochs, and do what is then due."""
    runs = samples.replace(".samples", ".runs")
    last = f"FROM {samples} WHERE kind = 4 AND type = 'epoch' ORDER BY span DESC LIMIT 1"
    number = "splitByChar(' ', label_values[1])[1]"
    for _ in range(epochs):
        ended = node.sql(f"SELECT {number} {last}")
        # It is dated back to 1970.
        node.sql(
            f"INSERT INTO {samples} (day, kind, type, span, label_values)"
            f" SELECT day, kind, type, span + 1, ['{ended} 0'] {last}"
        )
        with serve():
            done = f"SELECT count() FROM {runs} WHERE day = {2**32 - 1} AND end_epoch = {ended}"
            wait_for(lambda: node.sql(done) != "0", 120, "the compaction")


def chdb_node(directory):
    modules = BUILD / "chdb"
    if not modules.exists():
        install = ["pip", "install", "--quiet", "--no-deps", "--target", modules, CHDB]
        subprocess.run([sys.executable, "-m", *install], check=True)
    (port,) = free_ports(1)
    command = [sys.executable, Path(__file__).with_name("chdb_server.py"), str(port), directory]
    return Node(command, port, env={**os.environ, "PYTHONPATH": str(modules)})


if __name__ == "__main__":
    # For the benchmark: a node in the directory, until standard input ends.
    current = chdb_node(Path(sys.argv[1]))
    current.start()
    print(current.url, current.process.pid, flush=True)
    sys.stdin.read()
    current.stop()
