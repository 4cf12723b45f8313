"""Reads an OTLP file with OpenTelemetry's own classes, holds it to the rules in profiles.proto,
and prints each function's self value as JSON."""

import json
import sys
from collections import Counter
from pathlib import Path

from opentelemetry.proto.profiles.v1development.profiles_pb2 import ProfilesData

data = ProfilesData.FromString(Path(sys.argv[1]).read_bytes())
size = data.ByteSize()
data.DiscardUnknownFields()
assert data.ByteSize() == size, "it has fields that OTLP lacks"

tables = data.dictionary
strings = tables.string_table
assert strings[0] == "" and len(set(strings)) == len(strings)
assert (tables.link_table[0].trace_id, tables.link_table[0].span_id) == (bytes(16), bytes(8))
for name in ("mapping", "location", "function", "attribute", "stack"):
    entries = [entry.SerializeToString() for entry in getattr(tables, f"{name}_table")]
    assert entries[0] == b"" and len(set(entries)) == len(entries), name
for function in tables.function_table[1:]:
    assert function.name_strindex or function.system_name_strindex or function.filename_strindex
for location in tables.location_table[1:]:
    mapping = tables.mapping_table[location.mapping_index]
    assert mapping.memory_start <= location.address <= mapping.memory_limit

self_values = Counter()
for resource in data.resource_profiles:
    for profile in (profile for scope in resource.scope_profiles for profile in scope.profiles):
        assert strings[profile.sample_type.type_strindex] and profile.time_unix_nano
        for sample in profile.samples:
            keys = [tables.attribute_table[at].key_strindex for at in sample.attribute_indices]
            assert len(set(keys)) == len(keys), "a sample has a key twice"
            [value] = sample.values
            leaf = tables.location_table[tables.stack_table[sample.stack_index].location_indices[0]]
            function = tables.function_table[leaf.lines[0].function_index]
            self_values[strings[function.name_strindex]] += value
print(json.dumps(self_values))
