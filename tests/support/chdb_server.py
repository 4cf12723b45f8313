"""ClickHouse's HTTP interface, as far as the store uses it, in front of chdb: PORT DIRECTORY."""

import contextlib
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from chdb import ChdbError
from chdb.session import Session

port, directory = int(sys.argv[1]), Path(sys.argv[2])
session = Session(str(directory / "data"))
lock = threading.Lock()
settings = {}


def execute(parameters, body):
    statement = parameters.pop("query", None)
    for name, value in parameters.items():
        if name not in ("query_id", "wait_end_of_query") and settings.get(name) != value:
            session.query(f"SET {name} = '{value}'")
            settings[name] = value
    if statement is None:
        statement, _, form = body.decode().partition(" FORMAT ")
        return session.query(statement, form or "TabSeparated").bytes()
    with session.send_insert(*statement.split(" FORMAT ")) as insert:
        insert.append(body)
        insert.finish()
    return b""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            with lock:
                status, answer = 200, execute(dict(parse_qsl(urlsplit(self.path).query)), body)
        except (RuntimeError, ChdbError) as error:
            status, answer = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # The query was cancelled.
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
