"""Real ClickHouse nodes on loopback: Debian's server, and the current release through chdb."""

import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

from support.cli import BUILD, wait_for

CLUSTER = "two_shards"
CHDB = "chdb-core==26.9.0"

CONFIG = """<yandex>
  <logger><level>warning</level><log>{home}/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
  <path>{home}/data/</path><tmp_path>{home}/data/tmp/</tmp_path>
  <mark_cache_size>67108864</mark_cache_size>
  <users_config>config.xml</users_config>
  <profiles><default>
    <background_pool_size>2</background_pool_size>
    <skip_unavailable_shards>1</skip_unavailable_shards>
  </default></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <networks><ip>127.0.0.1</ip></networks>
  </default></users>
  <remote_servers><two_shards>{shards}</two_shards></remote_servers>
  {more}
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"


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
        self._process = None

    def start(self):
        self._process = subprocess.Popen(self._command, **self._options)
        wait_for(self._answers, what="ClickHouse to start")

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def sql(self, statement):
        with urllib.request.urlopen(self.url, statement.encode(), timeout=60) as answer:
            return answer.read().decode().strip()

    def _answers(self):
        assert self._process.poll() is None, "ClickHouse ended"
        try:
            return self.sql("SELECT 1") == "1"
        except OSError:
            return False


def debian_shards(directory, more_config=""):
    ports = free_ports(4)
    shards = "".join(SHARD.format(port) for port in ports[2:])
    nodes = []
    for http, tcp in zip(ports[:2], ports[2:]):
        home = directory / str(http)
        home.mkdir()
        (home / "config.xml").write_text(
            CONFIG.format(home=home, http=http, tcp=tcp, shards=shards, more=more_config)
        )
        command = ["/usr/sbin/clickhouse-server", f"--config-file={home}/config.xml"]
        nodes.append(Node(command, http, cwd=home, stderr=subprocess.DEVNULL))
    return nodes


def chdb_node(directory):
    modules = BUILD / "chdb"
    if not modules.exists():
        install = ["pip", "install", "--quiet", "--no-deps", "--target", modules, CHDB]
        subprocess.run([sys.executable, "-m", *install], check=True)
    (port,) = free_ports(1)
    command = [sys.executable, Path(__file__).with_name("chdb_server.py"), str(port), directory]
    return Node(command, port, env={**os.environ, "PYTHONPATH": str(modules)})
