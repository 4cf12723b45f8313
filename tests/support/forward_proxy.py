"""A forward proxy on loopback, for plain requests and for CONNECT."""

import base64
import http.client
import http.server
import select
import socket
import threading
import urllib.parse


class Proxy(http.server.ThreadingHTTPServer):
    """Takes every host to be 127.0.0.1. `seen` has each request as (method, target, headers)."""

    def __init__(self, credentials=None):
        super().__init__(("127.0.0.1", 0), Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.wanted = credentials and "Basic " + base64.b64encode(credentials.encode()).decode()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def admit(self):
        self.server.seen.append((self.command, self.path, self.headers))
        if self.headers["Proxy-Authorization"] == self.server.wanted:
            return True
        self.send_error(407)
        return False

    def do_CONNECT(self):
        if not self.admit():
            return
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as origin:
            self.send_response(200)
            self.end_headers()
            other = {origin: self.connection, self.connection: origin}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.admit():
            return
        url = urllib.parse.urlsplit(self.path)
        origin = http.client.HTTPConnection("127.0.0.1", url.port)
        origin.request(self.command, f"{url.path}?{url.query}", body or None, dict(self.headers))
        with origin.getresponse() as answer:
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())
        origin.close()

    do_POST = do_GET
