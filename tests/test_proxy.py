"""http_proxy, https_proxy and no_proxy, and which certificates a client trusts."""

import http.server
import os
import socket
import ssl
import subprocess
import threading

import pytest

from support.capture import require, running, total
from support.cli import PILOTLIGHT, Server, pilotlight, refusal, wait_for
from support.fleet import SPIN, has_data
from support.forward_proxy import Proxy
from support.wire import TICK, cpu_pprof, ingest

# Not a loopback address, yet without a proxy it too leads to this machine's own servers.
FAR = "0.0.0.0"


def far(url):
    return url.replace("127.0.0.1", FAR)


def environment(**settings):
    others = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    return {**others, **{name: str(value) for name, value in settings.items()}}


def top(url, *flags, **settings):
    return pilotlight("top", url, *flags, env=environment(**settings)).stdout


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with Server("serve", "--data", tmp_path_factory.mktemp("d") / "data", "--allow-host", FAR) as s:
        ingest(s.url, "api", "main;parse 3")
        yield s.url


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """The URL of a server with TLS and a token, and a certificate that is valid only for FAR."""
    folder = tmp_path_factory.mktemp("secure")
    cert, key = folder / "cert.pem", folder / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", f"subjectAltName=IP:{FAR}"]
    subprocess.run([*make.split(), *names, "-out", cert, "-keyout", key], check=True)
    flags = ("--data", folder / "data", "--tls-cert", cert, "--tls-key", key, "--allow-host", FAR)
    with Server("serve", *flags, env=environment(PILOTLIGHT_TOKEN="s3cret")) as server:
        options = {"headers": {"Authorization": "Bearer s3cret"}}
        tls = ssl.create_default_context(cafile=cert)
        tls.check_hostname = False
        ingest(server.url, "api", "main;parse 3", tls=tls, **options)
        yield server.url, cert


def test_a_command_goes_through_the_proxy_of_its_scheme(url):
    with Proxy() as proxy, Proxy() as other:
        assert "parse" in top(far(url), http_proxy=proxy.url, https_proxy=other.url)
    assert proxy.seen and all(target.startswith(far(url)) for _, target, _ in proxy.seen)
    assert other.seen == []


def test_loopback_and_no_proxy_are_reached_directly(url):
    with Proxy() as proxy:
        assert "parse" in top(url, http_proxy=proxy.url)
        assert "parse" in top(far(url), http_proxy=proxy.url, no_proxy=f"example.test,{FAR}")
        assert proxy.seen == []
        assert "parse" in top(far(url), http_proxy=proxy.url, no_proxy="example.test")
        assert proxy.seen


def test_https_takes_one_tunnel_that_hides_the_token(secure):
    url, cert = secure
    with Proxy() as proxy:
        settings = {"https_proxy": proxy.url, "PILOTLIGHT_TOKEN": "s3cret"}
        assert "parse" in top(far(url), "--ca-file", cert, **settings)
        [(method, target, headers)] = proxy.seen
        assert (method, f"https://{target}") == ("CONNECT", far(url))
        assert "s3cret" not in str(headers)
        assert "not trusted" in refusal("top", far(url), env=environment(**settings))


def test_a_certificate_must_be_trusted_and_name_the_host(secure, tmp_path):
    url, cert = secure
    assert "parse" in top(far(url), SSL_CERT_FILE=cert, PILOTLIGHT_TOKEN="s3cret")
    assert "mismatch" in refusal("top", url, "--ca-file", cert)
    assert "give a file in PEM" in refusal("top", url, "--ca-file", cert.with_name("key.pem"))
    assert "give a file in PEM" in refusal("top", url, "--ca-file", tmp_path / "missing.pem")


@pytest.mark.parametrize("variable", ["http_proxy", "https_proxy"])
def test_a_failing_proxy_is_named_and_its_password_is_not(url, secure, variable):
    target = far(url if variable == "http_proxy" else secure[0])

    def failure(proxy_url):
        line = refusal("top", target, env=environment(**{variable: proxy_url}))
        assert variable in line and "hunter2" not in line
        return line

    with Proxy("me:right") as proxy, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "user and password" in failure(proxy.url.replace("//", "//me:hunter2@"))
        assert "refused" in failure(f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}")
        failure("http://me:hunter2@127.0.0.1:port")
        failure(proxy.url.replace("http://", "gopher://me:hunter2@"))


class GoProgram(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        profile = cpu_pprof({"main;scraped": 2}, seconds=1)
        self.send_response(200)
        self.send_header("Content-Length", str(len(profile)))
        self.end_headers()
        self.wfile.write(profile)


def test_an_agent_sends_and_scrapes_through_a_proxy(tmp_path):
    require("bpf")
    with (
        http.server.HTTPServer(("127.0.0.1", 0), GoProgram) as program,
        Server("serve", "--data", tmp_path / "data", "--allow-host", FAR) as server,
        Proxy("me:right") as proxy,
        running(*SPIN) as spinner,
    ):
        threading.Thread(target=program.serve_forever, args=(0.05,), daemon=True).start()
        scraped = f"http://{FAR}:{program.server_port}/debug/pprof/profile"
        flags = ("--server", far(server.url), "--spool", tmp_path / "spool", "--scrape", scraped)
        env = environment(http_proxy=proxy.url.replace("//", "//me:right@"))
        with running(PILOTLIGHT, "agent", "-p", spinner.pid, "-t", "cpu", *flags, env=env):
            wait_for(lambda: has_data(server.url, "--where", f'{{pid="{spinner.pid}"}}'))
            wait_for(lambda: has_data(server.url, "--focus", "scraped"))
        program.shutdown()
        assert total(server.url, "--focus", "scraped") >= 2 * TICK
    routes = {(method, target.split("/")[2]) for method, target, _ in proxy.seen}
    assert {("GET", scraped.split("/")[2]), ("POST", far(server.url).split("/")[2])} <= routes
