"""A reverse proxy that refuses what it is told to."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.wire import request

FORWARDED = ("Content-Type", "Content-Encoding", "Idempotency-Key")


@contextlib.contextmanager
def refusing_proxy(upstream, refuse, content_type="text/html"):
    """`refuse(key, body)` gives a status, or nothing to let a POST through.

    Yields the server, with its `url` and the keys that it has `refused`.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            key = self.headers["Idempotency-Key"]
            if status := refuse(key, body):
                proxy.refused.append(key)
                return self.answer(status, content_type, b"refused")
            headers = {name: self.headers[name] for name in FORWARDED}
            answer = request(upstream + self.path, body, headers)
            self.answer(answer.status, answer.headers["Content-Type"], answer.body)

        def answer(self, status, kind, body):
            self.send_response_only(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.url, proxy.refused = f"http://127.0.0.1:{proxy.server_port}", []
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
