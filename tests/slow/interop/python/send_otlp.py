"""Sends one OTLP profile, built with OpenTelemetry's own classes, and prints the outcome.

send_otlp.py URL grpc|grpc-gzip|protobuf|json SERVICE STACKS [CA_FILE]
"""

import os
import sys
import time
import urllib.request
from pathlib import Path

import grpc
from google.protobuf import json_format
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as messages
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2_grpc as stubs

url, transport, service, stacks, *ca_file = sys.argv[1:]
authorization = f"Bearer {os.environ['PILOTLIGHT_TOKEN']}"


def build_request():
    request = messages.ExportProfilesServiceRequest()
    tables = request.dictionary
    tables.string_table.extend(["", "samples", "count", "cpu", "nanoseconds"])
    for name in ("mapping", "location", "function", "link", "attribute", "stack"):
        getattr(tables, f"{name}_table").add()
    resource = request.resource_profiles.add()
    resource.resource.attributes.add(key="service.name", value={"string_value": service})
    profile = resource.scope_profiles.add().profiles.add(
        sample_type={"type_strindex": 1, "unit_strindex": 2},
        period_type={"type_strindex": 3, "unit_strindex": 4},
        period=10_000_000,
        time_unix_nano=time.time_ns(),
        duration_nano=10**9,
    )
    for number in range(1, int(stacks) + 1):
        tables.function_table.add(name_strindex=len(tables.string_table))
        tables.string_table.append(f"function_{number}_{'x' * 200}")
        tables.location_table.add(lines=[{"function_index": number}])
        tables.stack_table.add(location_indices=[number])
        profile.samples.add(stack_index=number, values=[3])
    return request


def send_over_grpc(request):
    address = url.split("//")[1]
    options = [("grpc.enable_http_proxy", 0)]
    if ca_file:
        trust = grpc.ssl_channel_credentials(Path(ca_file[0]).read_bytes())
        channel = grpc.secure_channel(address, trust, options)
    else:
        channel = grpc.insecure_channel(address, options)
    compression = grpc.Compression.Gzip if transport == "grpc-gzip" else None
    export = stubs.ProfilesServiceStub(channel).Export
    metadata = [("authorization", authorization)]
    # Twice at once, on one connection.
    calls = [export.future(request, 60, metadata, compression=compression) for _ in range(2)]
    for call in calls:
        print(call.code().name, call.details())


def send_over_http(request):
    if transport == "json":
        body, kind = json_format.MessageToJson(request).encode(), "application/json"
    else:
        body, kind = request.SerializeToString(), "application/x-protobuf"
    headers = {"Content-Type": kind, "Authorization": authorization}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(2):
        with opener.open(
            urllib.request.Request(f"{url}/v1development/profiles", body, headers)
        ) as answer:
            print("OK", answer.headers["Content-Type"] == kind or "in another codec")


(send_over_grpc if transport.startswith("grpc") else send_over_http)(build_request())
