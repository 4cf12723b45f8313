"""How each program in tests/workloads/incidents is built, started and normally used."""

import dataclasses
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from typing import Callable

from support.cli import BUILD
from support.dotnet import build_dotnet
from support.workloads import OPTIMISED, SOURCES

FOLDER = SOURCES / "incidents"
PYTHON = "/usr/bin/python3"


@dataclasses.dataclass(frozen=True)
class Program:
    command: Callable  # Given the working directory and the environment.
    usual_traffic: dict  # Requests a second by path, which take about 0.4 of a core.
    needs_databases: bool = False
    slow_start: float = 0  # Seconds over which a load balancer would bring it up to that.


@functools.cache
def built(name, script):
    """The folder $OUT, after `script` has run among the sources of the program `name`."""
    sources = b"".join(path.read_bytes() for path in sorted((FOLDER / name).iterdir()))
    digest = hashlib.sha256(script.encode() + sources).hexdigest()[:12]
    out = BUILD / "workloads" / f"{name}-{digest}"
    if not (out / "built").exists():
        out.mkdir(parents=True, exist_ok=True)
        environment = {**os.environ, "OUT": str(out)}
        subprocess.run(["sh", "-ec", script], cwd=FOLDER / name, env=environment, check=True)
        (out / "built").touch()
    return out


def shop(_, settings):
    flags = ("--threads", 16, "--bind", f"127.0.0.1:{settings['PORT']}", "--pythonpath", FOLDER)
    return (PYTHON, "/usr/bin/gunicorn", *flags, "shop:app")


def quotes(_, settings):
    flags = ("--port", settings["PORT"], "--app-dir", FOLDER, "--no-access-log")
    return (PYTHON, "/usr/bin/uvicorn", *flags, "quotes:app")


def storefront(*_):
    return ("node", FOLDER / "storefront/index.js")


def orders(*_):
    return (built("orders", 'go build -buildvcs=false -o "$OUT/orders"') / "orders",)


def billing(_, settings):
    script = """javac -d "$OUT" Billing.java; cd "$OUT"
        jar --create --file billing.jar --main-class com.example.billing.Billing com"""
    flags = settings.get("JAVA_OPTS", "-Xmx192m").split()
    return ("java", *flags, "-jar", built("billing", script) / "billing.jar")


def search(*_):
    script = f'g++ -std=c++20 {" ".join(OPTIMISED)} -pthread search.cc -o "$OUT/search"'
    return (built("search", script) / "search",)


def nginx(folder, settings):
    values = {"GZIP_LEVEL": 1, "SCRIPT": FOLDER / "checkout.php", **settings}
    template = (FOLDER / "nginx.conf").read_text()
    (folder / "nginx.conf").write_text(re.sub(r"{(\w+)}", lambda at: str(values[at[1]]), template))
    products = [{"id": n, "price": n * 7919 % 10007} for n in range(8000)]
    (folder / "catalog").write_text(json.dumps(products))
    return ("/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr")


def catalog(_, settings):
    flags = ("--environment", "production", "--bind", f"tcp://127.0.0.1:{settings['PORT']}")
    return ("/usr/bin/puma", *flags, "--workers", 1, FOLDER / "catalog.ru")


def checkout(folder, settings):
    pool = "listen = fpm.sock\npm = static\npm.max_children = 4\nclear_env = no"
    (folder / "fpm.conf").write_text(f"error_log = /dev/stderr\n[checkout]\n{pool}\n")
    proxy = shlex.join(map(str, nginx(folder, settings)))
    fpm = f"/usr/sbin/php-fpm8.2 --nodaemonize --allow-to-run-as-root -p {folder} -y fpm.conf"
    return ("sh", "-c", f"{proxy} & a=$!; {fpm} & b=$!; trap 'kill $a $b; wait' TERM; wait")


@functools.cache
def _built_tickets():
    (BUILD / "workloads/tickets").mkdir(parents=True, exist_ok=True)
    return build_dotnet(10, FOLDER / "Tickets.cs", BUILD / "workloads/tickets", web=True)


def _mix(cart, search, signup):
    return {"/cart/{n}": cart, "/search/{n}": search, "/signup/{n}": signup}


SHOP = Program(shop, _mix(46, 26, 26), needs_databases=True)
QUOTES = Program(quotes, {"/quote/{n}": 80})
STOREFRONT = Program(storefront, _mix(72, 42, 32))
ORDERS = Program(orders, _mix(58, 36, 22))
BILLING = Program(billing, _mix(66, 44, 30), slow_start=25)
SEARCH = Program(search, _mix(40, 14, 23))
NGINX = Program(nginx, {"/catalog": 80})
CATALOG = Program(catalog, {"/quote/{n}": 80})
CHECKOUT = Program(checkout, {"/php/{n}": 80})
TICKETS = Program(lambda *_: _built_tickets(), {"/quote/{n}": 80}, slow_start=10)
