"""Talks to a server as its clients do: HTTP, protobuf, pprof and Pyroscope's calls."""

import gzip
import json
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from collections import defaultdict, namedtuple

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
TICK = 10_000_000


class Answer(namedtuple("Answer", "status headers body")):
    def json(self):
        return json.loads(self.body)


def request(url, body=None, headers=None, tls=None, **query):
    """Any status is an Answer. A parameter named like a keyword is written `from_`."""
    if query:
        url += "?" + urllib.parse.urlencode({k.rstrip("_"): v for k, v in query.items()})
    body = body.encode() if isinstance(body, str) else body
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    )
    try:
        response = opener.open(urllib.request.Request(url, body, headers or {}), timeout=120)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return Answer(response.status, response.headers, response.read())


def ingest(url, name, body, status=200, **options):
    answer = request(f"{url}/ingest", body, name=name, **options)
    assert answer.status == status, answer.body
    return answer


def push(url, *series, status=200):
    """Each series is its labels, a profile, and the profile's id."""
    fields = []
    for labels, profile, sample_id in series:
        pairs = [(1, message((1, name), (2, value))) for name, value in labels.items()]
        fields.append((1, message(*pairs, (2, message((1, profile), (2, sample_id))))))
    headers = {"Content-Type": "application/proto", "Content-Encoding": "gzip"}
    answer = request(f"{url}/push.v1.PusherService/Push", gzip.compress(message(*fields)), headers)
    assert answer.status == status, answer.body
    return answer


def query(url, method, status=200, **fields):
    """Calls a method of querier.v1 in JSON."""
    path = f"{url}/querier.v1.QuerierService/{method}"
    answer = request(path, json.dumps(fields), {"Content-Type": "application/json"})
    assert answer.status == status, answer.body
    return answer.json()


def self_signed_certificate(folder):
    """The paths of a certificate for 127.0.0.1, and of its key."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names, "-out", cert, "-keyout", key], check=True)
    return cert, key


def form(**parts):
    """A multipart body, and its headers."""
    body = b"".join(
        b'--edge\r\nContent-Disposition: form-data; name="%s"; filename="f"\r\n\r\n%s\r\n'
        % (name.encode(), content)
        for name, content in parts.items()
    )
    return body + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}


def varint(number):
    number %= 1 << 64
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(encoded) + bytes([number])


def message(*fields):
    """Protobuf from pairs of a field's number and an integer, text or bytes."""
    encoded = []
    for number, value in fields:
        if isinstance(value, int):
            encoded.append(varint(number << 3) + varint(value))
        else:
            value = value.encode() if isinstance(value, str) else value
            encoded.append(varint(number << 3 | 2) + varint(len(value)) + value)
    return b"".join(encoded)


def pprof(types, samples, period=("cpu", "nanoseconds"), at=0, seconds=0):
    """`types` are like "cpu/nanoseconds". A sample is (folded stack, values[, labels])."""
    strings = defaultdict(lambda: len(strings), {"": 0})
    functions = defaultdict(lambda: len(functions) + 1)

    def pair(first, second):
        return message((1, strings[first]), (2, strings[second]))

    fields = [(1, pair(*name.split("/"))) for name in types]
    for stack, values, *labels in samples:
        locations = b"".join(varint(functions[name]) for name in reversed(stack.split(";")))
        own = [(3, pair(*label)) for label in (labels[0].items() if labels else ())]
        fields.append((2, message((1, locations), (2, b"".join(map(varint, values))), *own)))
    for name, number in functions.items():
        fields.append((4, message((1, number), (4, message((1, number), (2, 7))))))
        fields.append((5, message((1, number), (2, strings[name]))))
    fields += [
        (9, int(at * 1000) * 10**6),
        (10, seconds * 10**9),
        (11, pair(*period)),
        (12, TICK),
    ]
    return message(*fields, *((6, text) for text in strings))


def cpu_pprof(ticks_by_stack, labels=None, **options):
    samples = [(stack, [n, n * TICK], labels or {}) for stack, n in ticks_by_stack.items()]
    return pprof(["samples/count", "cpu/nanoseconds"], samples, **options)
