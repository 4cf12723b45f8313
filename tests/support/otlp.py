"""OTLP's profiles, in the layout of 1.10, as an exporter writes them."""

import struct
from collections import defaultdict

from support.wire import message, request, varint


def fixed64(number, seconds):
    return varint(number << 3 | 1) + struct.pack("<Q", int(seconds * 1000) * 10**6)


def otlp(*profiles):
    """Each profile is a dict: `resource` (attributes), `type` ("cpu/nanoseconds"), `at`, `seconds`,
    and `samples`, each a function's name, its values, and optionally their times."""
    strings = defaultdict(lambda: len(strings), {"": 0})
    functions = defaultdict(lambda: len(functions) + 1)
    resources = []
    for profile in profiles:
        name, unit = profile.get("type", "cpu/nanoseconds").split("/")
        record = message((1, message((1, strings[name]), (2, strings[unit]))))
        record += fixed64(3, profile["at"]) + message((4, profile.get("seconds", 0) * 10**9))
        for function, values, *times in profile["samples"]:
            sample = message((1, functions[function]), (4, b"".join(map(varint, values))))
            sample += b"".join(fixed64(5, time) for time in (times[0] if times else ()))
            record += message((2, sample))
        pairs = profile["resource"].items()
        resource = message(*((1, message((1, k), (2, message((1, v))))) for k, v in pairs))
        resources.append((1, message((1, resource), (2, message((2, record))))))
    tables = [(table, b"") for table in (1, 2, 3, 4, 6, 7)]
    for function, index in functions.items():
        tables.append((2, message((3, message((1, index))))))
        tables.append((3, message((1, strings[function]))))
        tables.append((7, message((1, varint(index)))))
    return message(*resources, (2, message(*tables, *((5, text) for text in strings))))


def export(url, body, status=200):
    headers = {"Content-Type": "application/x-protobuf"}
    answer = request(f"{url}/v1development/profiles", body, headers)
    assert answer.status == status, answer.body
    return answer.body
