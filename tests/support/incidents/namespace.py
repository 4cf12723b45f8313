"""A PID namespace that stands for a host, and the databases on it."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from support.capture import OWN_PID_NAMESPACE
from support.cli import wait_for

AS_POSTGRES = ("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups")
TABLES = """
    create table products as select id, 'large steel kettle ' || id as name, id % 7 as category,
        (3 + id * 37 % 200)::float as price from generate_series(1, 1000) as id;
    create unique index on products (id);
    create table totals as select 0 as sales;
    analyze"""

# Below the ports that the kernel hands out, so that nobody takes one during a restart.
_ports = iter(random.sample(range(12000, 32000), 2000))


def free_port():
    for port in _ports:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def _child_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return int(wait_for(children.read_text, what=f"{process.args} to start"))


class Namespace:
    """Everything in it ends with the `with`, or with this process."""

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._init = subprocess.Popen([*OWN_PID_NAMESPACE, "sh", "-c", "echo; read _"], **pipes)
        self._init.stdout.readline()  # By now it has its own /proc.
        self._enter = ("nsenter", "--target", _child_of(self._init), "--pid", "--mount")
        self._started = []
        return self

    def __exit__(self, *_):
        self._init.communicate()
        for process in self._started:
            process.wait()

    def start(self, command, log, **options):
        """Runs `command` in the folder of the file `log`, in its own session as a daemon is."""
        words = [str(word) for word in (*self._enter, f"--wdns={log.parent}", *command)]
        with open(log, "a") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(words, start_new_session=True, **streams, **options)
        self._started.append(process)
        # Ahead of whatever else the machine does, or a busy one would be an incident by itself.
        with contextlib.suppress(FileNotFoundError):
            Path(f"/proc/{process.pid}/autogroup").write_text("-10")
        return process

    def stop(self, process):
        os.kill(_child_of(process), signal.SIGTERM)
        return process.wait(300)


def start_databases(namespace, folder):
    """Starts PostgreSQL and Redis, and returns the settings by which a service finds them."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    data = folder / "postgres"
    data.mkdir()
    shutil.chown(data, "postgres")
    initdb = [*AS_POSTGRES, programs / "initdb", "--no-sync", "--auth=trust", data]
    subprocess.run(initdb, check=True, cwd=data, stdout=subprocess.DEVNULL)
    port, redis_port = free_port(), free_port()
    flags = ("-D", data, "-h", "127.0.0.1", "-p", port, "-k", data)
    namespace.start((*AS_POSTGRES, programs / "postgres", *flags), folder / "postgres.log")
    flags = ("--bind", "127.0.0.1", "--port", redis_port, "--save", "")
    namespace.start(("redis-server", *flags), folder / "redis.log")
    url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
    ready = [programs / "pg_isready", "-qd", url]
    wait_for(lambda: subprocess.run(ready).returncode == 0, what="PostgreSQL to start")
    subprocess.run([programs / "psql", "-qc", TABLES, url], check=True)
    return {"DATABASE_URL": url, "REDIS_PORT": redis_port}
