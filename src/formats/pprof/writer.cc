#include <algorithm>
#include <array>
#include <numeric>
#include <protozero/pbf_writer.hpp>

#include "base/text.h"
#include "formats/compression.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/schema.h"
#include "formats/protobuf/locations.h"
#include "formats/protobuf/sample_detail.h"
#include "formats/protobuf/whole_values.h"

namespace pilotlight {
namespace {

using namespace pprof;
using protozero::pbf_writer;

void WriteValueType(pbf_writer& out, int field, std::uint32_t name, std::uint32_t unit) {
  pbf_writer type(out, field);
  type.add_uint32(value_type::kType, name);
  type.add_uint32(value_type::kUnit, unit);
}

void WriteHeader(pbf_writer& out, const Profile& input, const WholeValues& values,
                 LocationTables& tables) {
  const std::uint32_t name = tables.AddString(input.type.name);
  const std::uint32_t unit = tables.AddString(values.unit);
  if (values.with_counts) {
    const std::uint32_t samples = tables.AddString("samples");
    WriteValueType(out, profile::kSampleType, samples, tables.AddString("count"));
  }
  WriteValueType(out, profile::kSampleType, name, unit);
  out.add_uint32(profile::kDefaultSampleType, name);
  WriteValueType(out, profile::kPeriodType, name, unit);
  out.add_int64(profile::kPeriod, values.period);
  if (!input.range.empty()) {
    out.add_int64(profile::kTimeNanos, ToNanos(input.range.from));
    out.add_int64(profile::kDurationNanos, input.range.length().count());
  }
  for (const std::string& note : input.notes) {
    out.add_uint32(profile::kComment, tables.AddString(note));
  }
}

void WriteSamples(pbf_writer& out, const Profile& input, const WholeValues& values,
                  LocationTables& tables) {
  for (std::size_t i = 0; i < input.rows.size(); ++i) {
    const Profile::Row& row = input.rows[i];
    pbf_writer record(out, profile::kSample);
    const std::vector<std::uint32_t> stack = tables.AddStack(row.stack);
    record.add_packed_uint32(sample::kLocation, stack.begin(), stack.end());
    const std::array both{static_cast<std::int64_t>(row.value.count), values.sums[i]};
    record.add_packed_int64(sample::kValue, both.begin() + (values.with_counts ? 0 : 1),
                            both.end());
    for (const Label each : input.dictionary[row.labels]) {
      pbf_writer pair(record, sample::kLabel);
      pair.add_uint32(label::kKey, tables.AddString(each.name));
      pair.add_uint32(label::kText, tables.AddString(each.value));
    }
    for (const auto& [name, number] : SampleDetail::LabelsOf(input, row)) {
      pbf_writer pair(record, sample::kLabel);
      pair.add_uint32(label::kKey, tables.AddString(name));
      pair.add_int64(label::kNumber, number);
    }
  }
}

// pprof takes the first mapping for the program itself.
void WriteMappings(pbf_writer& out, const LocationTables& tables) {
  std::vector<std::uint32_t> ids(tables.mappings().size() - 1);
  std::iota(ids.begin(), ids.end(), 1);
  std::ranges::stable_partition(ids, [&](std::uint32_t id) {
    const std::string_view name = BaseName(tables.string(Index(tables.mappings()[id].path)));
    return !name.starts_with('[') && !name.contains(".so");
  });
  for (const std::uint32_t id : ids) {
    pbf_writer record(out, profile::kMapping);
    record.add_uint32(mapping::kId, id);
    record.add_uint64(mapping::kLimit, kMappingLimit);
    record.add_uint32(mapping::kPath, Index(tables.mappings()[id].path));
    record.add_uint32(mapping::kBuildId, Index(tables.mappings()[id].build_id));
    for (const int flag : {mapping::kHasFunctions, mapping::kHasFileNames, mapping::kHasLineNumbers,
                           mapping::kHasInlineFrames}) {
      record.add_bool(flag, true);
    }
  }
}

// Without a system name, pprof shows a name as it is and does not shorten it.
void WriteCode(pbf_writer& out, const LocationTables& tables) {
  for (std::uint32_t id = 1; id < tables.locations().size(); ++id) {
    const LocationTables::Location& entry = tables.locations()[id];
    pbf_writer record(out, profile::kLocation);
    record.add_uint32(location::kId, id);
    record.add_uint32(location::kMapping, entry.mapping);
    record.add_uint64(location::kAddress, entry.address);
    for (const LocationTables::Place place : entry.lines) {
      pbf_writer inner(record, location::kLine);
      inner.add_uint32(line::kFunction, place.function);
      inner.add_uint32(line::kNumber, place.line);
    }
  }
  for (std::uint32_t id = 1; id < tables.functions().size(); ++id) {
    const LocationTables::Function& entry = tables.functions()[id];
    pbf_writer record(out, profile::kFunction);
    record.add_uint32(function::kId, id);
    record.add_uint32(function::kName, Index(entry.name));
    record.add_uint32(function::kFile, Index(entry.file));
    record.add_uint32(function::kStartLine, entry.start_line);
  }
}

std::string Encode(const Profile& input, const WholeValues& values) {
  std::string bytes;
  pbf_writer out(bytes);
  LocationTables tables(input.dictionary);
  WriteHeader(out, input, values, tables);
  WriteSamples(out, input, values, tables);
  WriteMappings(out, tables);
  WriteCode(out, tables);
  for (std::uint32_t i = 0; i < tables.string_count(); ++i) {
    out.add_string(profile::kString, tables.string(i).data(), tables.string(i).size());
  }
  return bytes;
}

}  // namespace

Result<std::string> EncodePprof(const Profile& profile) {
  ASSIGN_OR_RETURN(const WholeValues values, WholeValues::Of(profile));
  return Encode(profile, values);
}

Result<Exported> WritePprof(const Profile& profile, const WriteOptions& /*options*/) {
  ASSIGN_OR_RETURN(const WholeValues values, WholeValues::Of(profile));
  return Exported{Gzip(Encode(profile, values)), values.notes};
}

}  // namespace pilotlight
