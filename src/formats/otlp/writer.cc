#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "base/text.h"
#include "formats/otlp/otlp.h"
#include "formats/otlp/schema.h"
#include "formats/protobuf/locations.h"
#include "formats/protobuf/sample_detail.h"
#include "formats/protobuf/whole_values.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

using namespace otlp;
using protozero::pbf_writer;

constexpr std::size_t kSpanIdBytes = 8;
constexpr std::size_t kTraceIdBytes = 16;

// Encoded entries, each once. As OTLP demands, the first is empty.
class Table {
 public:
  template <class Fill>
  std::uint32_t Add(Fill fill) {
    std::string entry;
    pbf_writer out(entry);
    fill(out);
    return Index(entries_.AddString(entry));
  }

  void Write(pbf_writer& out, int field, const std::string& first = {}) const {
    out.add_message(field, first);
    for (std::uint32_t i = 1; i < entries_.string_count(); ++i) {
      out.add_message(field, std::string(entries_[StringId{i}]));
    }
  }

 private:
  Dictionary entries_;
};

std::string IdBytes(std::string_view hex, std::size_t size) {
  std::string bytes;
  if (hex.size() != 2 * size || !IsHexDigits(hex) || hex.find_first_not_of('0') == hex.npos)
    return bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(*ParseNumber<std::uint8_t>(hex.substr(at, 2), 16));
  }
  return bytes;
}

// OTLP advises ids of the full length here, since some decoders take no others.
std::string NoLink() {
  std::string bytes;
  pbf_writer out(bytes);
  out.add_bytes(link::kTraceId, std::string(kTraceIdBytes, '\0'));
  out.add_bytes(link::kSpanId, std::string(kSpanIdBytes, '\0'));
  return bytes;
}

// A sample's keys must differ, so a label keeps its name if another has the usual one.
std::string_view KeyOf(std::string_view name, const Dictionary& dictionary, LabelSetId labels) {
  const auto* usual = std::ranges::find(kConventions, name, &Convention::label);
  const bool is_free =
      usual != kConventions.end() && dictionary.LabelValue(labels, usual->key).empty();
  return is_free ? usual->key : name;
}

void WriteAnyValue(pbf_writer& out, std::string_view key, std::string_view text) {
  pbf_writer value(out, attribute::kValue);
  const bool is_numeric =
      key == "process.pid" || key == "thread.id" || key == kCountKey || SampleDetail::IsLabel(key);
  const auto number = is_numeric ? ParseNumber<std::int64_t>(text) : std::nullopt;
  if (number && std::to_string(*number) == text)
    return value.add_int64(any_value::kInteger, *number);
  value.add_string(any_value::kText, RepairUtf8(text));
}

class RequestWriter {
 public:
  RequestWriter(const Profile& input, const WholeValues& values)
      : input_(input), values_(values), code_(input.dictionary) {}

  std::string Write() {
    std::map<std::string_view, std::vector<std::size_t>> rows_by_service;
    for (std::size_t i = 0; i < input_.rows.size(); ++i) {
      rows_by_service[input_.dictionary.LabelValue(input_.rows[i].labels, labels::kService)]
          .push_back(i);
    }
    if (rows_by_service.empty()) rows_by_service[""];

    std::string bytes;
    pbf_writer out(bytes);
    for (const auto& [service, rows] : rows_by_service) {
      pbf_writer group(out, request::kResourceProfiles);
      if (!service.empty()) {
        pbf_writer origin(group, resource_profiles::kResource);
        pbf_writer pair(origin, resource::kAttributes);
        pair.add_string(attribute::kKey, "service.name");
        WriteAnyValue(pair, "service.name", service);
      }
      pbf_writer scope(group, resource_profiles::kScopeProfiles);
      pbf_writer record(scope, scope_profiles::kProfiles);
      WriteHeader(record);
      for (const std::size_t row : rows) WriteSample(record, row);
    }
    out.add_message(request::kDictionary, EncodeDictionary());
    return bytes;
  }

 private:
  void WriteHeader(pbf_writer& out) {
    for (const int field : {profile::kSampleType, profile::kPeriodType}) {
      pbf_writer type(out, field);
      type.add_uint32(value_type::kType, code_.AddString(input_.type.name));
      type.add_uint32(value_type::kUnit, code_.AddString(values_.unit));
    }
    out.add_int64(profile::kPeriod, values_.period);
    if (input_.range.empty()) return;
    out.add_fixed64(profile::kTime, ToNanos(input_.range.from));
    out.add_uint64(profile::kDuration, input_.range.length().count());
  }

  std::uint32_t AddAttribute(std::string_view key, std::string_view value) {
    return attributes_.Add([&](pbf_writer& entry) {
      entry.add_uint32(attribute::kKey, code_.AddString(key));
      WriteAnyValue(entry, key, value);
    });
  }

  void WriteSample(pbf_writer& out, std::size_t position) {
    const Profile::Row& row = input_.rows[position];
    const Dictionary& dictionary = input_.dictionary;
    const std::string span = IdBytes(dictionary.LabelValue(row.labels, kSpanLabel), kSpanIdBytes);
    const std::string trace =
        IdBytes(dictionary.LabelValue(row.labels, kTraceLabel), kTraceIdBytes);
    const bool linked = !span.empty() && !trace.empty();

    std::vector<std::uint32_t> attributes;
    for (const Label label : dictionary[row.labels]) {
      const std::string_view name = dictionary[label.name];
      if (name == labels::kService || (linked && (name == kSpanLabel || name == kTraceLabel)))
        continue;
      attributes.push_back(
          AddAttribute(KeyOf(name, dictionary, row.labels), dictionary[label.value]));
    }
    const std::int64_t sum = values_.sums[position];
    if (values_.with_counts &&
        (values_.period <= 1 || Int128{values_.period} * row.value.count != sum)) {
      attributes.push_back(AddAttribute(kCountKey, std::to_string(row.value.count)));
    }
    for (const auto& [name, number] : SampleDetail::LabelsOf(input_, row)) {
      attributes.push_back(AddAttribute(name, std::to_string(number)));
    }

    pbf_writer record(out, profile::kSamples);
    record.add_uint32(sample::kStack, stacks_.Add([&](pbf_writer& entry) {
      const std::vector<std::uint32_t> locations = code_.AddStack(row.stack);
      entry.add_packed_uint32(stack::kLocations, locations.begin(), locations.end());
    }));
    record.add_packed_uint32(sample::kAttributes, attributes.begin(), attributes.end());
    if (linked) {
      record.add_uint32(sample::kLink, links_.Add([&](pbf_writer& entry) {
        entry.add_bytes(link::kTraceId, trace);
        entry.add_bytes(link::kSpanId, span);
      }));
    }
    record.add_packed_int64(sample::kValues, &sum, &sum + 1);
  }

  void WriteMappings(pbf_writer& out) {
    out.add_message(table::kMappings, std::string());
    for (const LocationTables::Mapping& each : code_.mappings().subspan(1)) {
      pbf_writer entry(out, table::kMappings);
      entry.add_uint64(mapping::kLimit, kMappingLimit);
      entry.add_uint32(mapping::kPath, Index(each.path));
      if (each.build_id == StringId::kEmpty) continue;
      entry.add_uint32(mapping::kAttributes,
                       AddAttribute(kBuildIdKey, code_.string(Index(each.build_id))));
    }
  }

  void WriteLocations(pbf_writer& out) {
    out.add_message(table::kLocations, std::string());
    for (const LocationTables::Location& each : code_.locations().subspan(1)) {
      pbf_writer entry(out, table::kLocations);
      entry.add_uint32(location::kMapping, each.mapping);
      entry.add_uint64(location::kAddress, each.address);
      for (const LocationTables::Place place : each.lines) {
        pbf_writer inner(entry, location::kLines);
        inner.add_uint32(line::kFunction, place.function);
        inner.add_uint32(line::kNumber, place.line);
      }
      if (each.kind != FrameKind::kKernel && each.kind != FrameKind::kNative) continue;
      entry.add_uint32(
          location::kAttributes,
          AddAttribute(kFrameTypeKey, each.kind == FrameKind::kKernel ? "kernel" : "native"));
    }
  }

  std::string EncodeDictionary() {
    std::string bytes;
    pbf_writer out(bytes);
    WriteMappings(out);
    WriteLocations(out);
    out.add_message(table::kFunctions, std::string());
    for (const LocationTables::Function& each : code_.functions().subspan(1)) {
      pbf_writer entry(out, table::kFunctions);
      entry.add_uint32(function::kName, Index(each.name));
      entry.add_uint32(function::kFile, Index(each.file));
      entry.add_uint32(function::kStartLine, each.start_line);
    }
    links_.Write(out, table::kLinks, NoLink());
    for (std::uint32_t i = 0; i < code_.string_count(); ++i) {
      out.add_string(table::kStrings, code_.string(i).data(), code_.string(i).size());
    }
    attributes_.Write(out, table::kAttributes);
    stacks_.Write(out, table::kStacks);
    return bytes;
  }

  const Profile& input_;
  const WholeValues& values_;
  LocationTables code_;
  Table attributes_;
  Table links_;
  Table stacks_;
};

}  // namespace

Result<Exported> WriteOtlp(const Profile& profile, const WriteOptions& /*options*/) {
  ASSIGN_OR_RETURN(const WholeValues values, WholeValues::Of(profile));
  return Exported{RequestWriter(profile, values).Write(), values.notes};
}

}  // namespace pilotlight
