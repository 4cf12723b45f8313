"""Real servers have the same name and roles, whether they start before `up` or after."""

import os
import tempfile
import time
from pathlib import Path

import pytest

from support.capture import by_label
from support.cli import PILOTLIGHT, await_address
from support.incidents.namespace import Namespace, free_port, start_databases
from support.incidents.programs import PYTHON, nginx
from support.machine import require

FILES = {
    "shop.py": "def application(*_): pass",
    "mailer.py": "import celery\napp = celery.Celery(broker='memory://')",
    "config.ru": "run ->(_) { [200, {}, []] }",
    "package.json": '{"name": "kiosk", "scripts": {"start": "node ."}}',
    "index.js": "setInterval(() => {}, 100)",
    "fpm.conf": "[global]\nerror_log = /dev/stderr\n"
    "[blog]\nlisten = fpm.sock\npm = static\npm.max_children = 1\nuser = root\n",
}
EXPECTED = {  # By executable: each service, with its roles.
    "nginx": {"edge": {"master", "worker"}},
    "node": {"kiosk": set()},
    "php-fpm.*": {"blog": {"worker"}},
    "postgres": {"postgres": {"postmaster", "checkpointer", "walwriter", "client backend"}},
    "python.*": {"shop": set(), "mailer": set()},
    "ruby.*": {"forum": {"master", "worker"}},
    "uwsgi.*": {"shop": set()},
}


def start_servers(namespace, folder):
    database = start_databases(namespace, folder)["DATABASE_URL"]
    fpm = max(Path("/usr/sbin").glob("php-fpm*"))
    for command in (
        ("psql", "-c", "select 's3cret', pg_sleep(600)", database),
        ("env", "OTEL_SERVICE_NAME=edge")
        + nginx(folder, {"PORT": free_port(), "BACKEND_URL": f"http://127.0.0.1:{free_port()}"}),
        ("npm", "start", "--no-update-notifier"),
        (fpm, "-FR", "-p", folder, "-y", "fpm.conf"),
        (PYTHON, "-m", "uvicorn", "--uds", "uvicorn.sock", "--workers", 2, "shop:application"),
        (PYTHON, "-m", "celery", "-A", "mailer", "worker", "-c", 1),
        ("puma", "-w", 1, "-b", "unix://puma.sock"),
        ("uwsgi", "--plugin", "python3", "--master", "-s", "uwsgi.sock", "-w", "shop"),
    ):
        namespace.start(command, folder / "servers.log")
    time.sleep(15)


@pytest.mark.parametrize("started", ["before", "after"])
def test_names_and_roles(tmp_path, started):
    require("root", "namespaces", "waits")
    store, log = tmp_path / "store", tmp_path / "log"
    with tempfile.TemporaryDirectory() as scratch, Namespace() as namespace:
        os.chmod(scratch, 0o755)
        folder = Path(scratch, "forum")
        folder.mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text)
        if started == "before":
            start_servers(namespace, folder)
        up = namespace.start((PILOTLIGHT, "up", "--data", store, "--listen", "127.0.0.1:0"), log)
        await_address(up, log)
        if started == "after":
            start_servers(namespace, folder)
        time.sleep(5)
        namespace.stop(up)

    def values(label, selector):
        where = f'{{{selector}, wait=~".+"}}'  # Also of those that only rest.
        return set(by_label(store, label, "-t", "offcpu", "--where", where))

    for exe, services in EXPECTED.items():
        names = values("service_name", f'exe=~"{exe}"')
        assert names >= set(services), exe
        assert not names & {"uvicorn", "celery", "puma", "index.js", "python3.11", "nginx"}
        for service, roles in services.items():
            assert values("role", f'exe=~"{exe}", service_name="{service}"') >= roles, service
    assert "s3cret" not in repr(values("role", 'exe="postgres"'))
