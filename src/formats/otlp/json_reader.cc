// OTLP's JSON is turned into its protobuf, so that one reader knows what the fields mean.

#include <algorithm>
#include <cctype>
#include <protozero/pbf_writer.hpp>

#include "base/base64.h"
#include "base/text.h"
#include "formats/json/json.h"
#include "formats/otlp/layout.h"
#include "formats/otlp/otlp.h"

namespace pilotlight {
namespace {

using namespace otlp;
using protozero::pbf_writer;

enum class Kind { kInteger, kBool, kDouble, kText, kId, kMessage };

struct Field {
  std::string_view name;  // In lower case, without underscores.
  int number = 0;
  Kind kind = Kind::kInteger;
  std::span<const Field> fields;  // Of a message.
};

constexpr Field Nested(std::string_view name, int number, std::span<const Field> fields) {
  return {name, number, Kind::kMessage, fields};
}

// Where a field has two names, the second is that of 1.8.
constexpr auto kAnyValue = std::to_array<Field>({
    {"stringvalue", any_value::kText, Kind::kText},
    {"boolvalue", any_value::kBool, Kind::kBool},
    {"intvalue", any_value::kInteger},
    {"doublevalue", any_value::kDouble, Kind::kDouble},
    {"stringvaluestrindex", any_value::kTextIndex},
});
constexpr auto kKeyValue = std::to_array<Field>({
    {"key", attribute::kKey, Kind::kText},
    {"keystrindex", attribute::kKeyIndex},
    Nested("value", attribute::kValue, kAnyValue),
});
constexpr auto kAttribute = std::to_array<Field>({
    {"keystrindex", attribute::kKey},
    Nested("value", attribute::kValue, kAnyValue),
});
constexpr auto kValueType = std::to_array<Field>({
    {"typestrindex", value_type::kType},
    {"unitstrindex", value_type::kUnit},
});
constexpr auto kSample = std::to_array<Field>({
    {"stackindex", sample::kStack},
    {"attributeindices", sample::kAttributes},
    {"linkindex", sample::kLink},
    {"values", sample::kValues},
    {"value", sample::kValues},
    {"timestampsunixnano", sample::kTimes},
});
constexpr auto kProfile = std::to_array<Field>({
    Nested("sampletype", profile::kSampleType, kValueType),
    Nested("samples", profile::kSamples, kSample),
    Nested("sample", profile::kSamples, kSample),
    {"timeunixnano", profile::kTime},
    {"durationnano", profile::kDuration},
    Nested("periodtype", profile::kPeriodType, kValueType),
    {"period", profile::kPeriod},
    {"attributeindices", profile::kAttributes},
});
constexpr std::array kScopeProfiles{Nested("profiles", scope_profiles::kProfiles, kProfile)};
constexpr std::array kResource{Nested("attributes", resource::kAttributes, kKeyValue)};
constexpr std::array kResourceProfiles{
    Nested("resource", resource_profiles::kResource, kResource),
    Nested("scopeprofiles", resource_profiles::kScopeProfiles, kScopeProfiles),
};
constexpr auto kMapping = std::to_array<Field>({
    {"memorystart", mapping::kStart},
    {"fileoffset", mapping::kOffset},
    {"filenamestrindex", mapping::kPath},
    {"attributeindices", mapping::kAttributes},
});
constexpr auto kLine = std::to_array<Field>({
    {"functionindex", line::kFunction},
    {"line", line::kNumber},
});
constexpr auto kLocation = std::to_array<Field>({
    {"mappingindex", location::kMapping},
    {"address", location::kAddress},
    Nested("lines", location::kLines, kLine),
    Nested("line", location::kLines, kLine),
    {"attributeindices", location::kAttributes},
});
constexpr auto kFunction = std::to_array<Field>({
    {"namestrindex", function::kName},
    {"systemnamestrindex", function::kSystemName},
    {"filenamestrindex", function::kFile},
    {"startline", function::kStartLine},
});
constexpr auto kLink = std::to_array<Field>({
    {"traceid", link::kTraceId, Kind::kId},
    {"spanid", link::kSpanId, Kind::kId},
});
constexpr std::array kStack{Field{"locationindices", stack::kLocations}};
constexpr auto kDictionary = std::to_array<Field>({
    Nested("mappingtable", table::kMappings, kMapping),
    Nested("locationtable", table::kLocations, kLocation),
    Nested("functiontable", table::kFunctions, kFunction),
    Nested("linktable", table::kLinks, kLink),
    {"stringtable", table::kStrings, Kind::kText},
    Nested("attributetable", table::kAttributes, kAttribute),
    Nested("stacktable", table::kStacks, kStack),
});
constexpr std::array kRequest{
    Nested("resourceprofiles", request::kResourceProfiles, kResourceProfiles),
    Nested("dictionary", request::kDictionary, kDictionary),
};

std::string Flattened(std::string_view key) {
  std::string flat;
  for (const unsigned char c : key) {
    if (c != '_') flat += static_cast<char>(std::tolower(c));
  }
  return flat;
}

// OTLP writes ids in hex; a plain protobuf library writes them in base64.
std::string DecodeId(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    const auto byte = ParseNumber<std::uint8_t>(text.substr(at, 2), 16);
    if (!byte) return DecodeBase64(text).value_or("");
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

std::string Transcode(Json object, std::span<const Field> fields, Importer& importer);

void WriteValue(pbf_writer& out, const Field& field, Json value, Importer& importer) {
  switch (field.kind) {
    case Kind::kInteger:
      if (const auto number = value.Number(); number && number->scale == 0) {
        return out.add_uint64(field.number, static_cast<std::uint64_t>(number->digits));
      }
      return importer.Repair(fmt::format("a field {} is not a whole number", field.name));
    case Kind::kBool:
      return out.add_bool(field.number, value.Boolean().value_or(false));
    case Kind::kDouble:
      return out.add_double(field.number, value.Real().value_or(0));
    case Kind::kText:
      return out.add_string(field.number, std::string(value.Text()));
    case Kind::kId:
      return out.add_bytes(field.number, DecodeId(value.Text()));
    // Not as a nested writer, which would leave out the empty entry that starts each table.
    case Kind::kMessage:
      return out.add_message(field.number, Transcode(value, field.fields, importer));
  }
}

std::string Transcode(Json object, std::span<const Field> fields, Importer& importer) {
  std::string bytes;
  pbf_writer out(bytes);
  for (const auto& [key, value] : object.Members()) {
    const auto field = std::ranges::find(fields, Flattened(key), &Field::name);
    if (field == fields.end() || !value) continue;
    if (!value.is_array()) WriteValue(out, *field, value, importer);
    for (const Json item : value.Items()) WriteValue(out, *field, item, importer);
  }
  return bytes;
}

}  // namespace

bool IsOtlpJson(std::string_view text) {
  return HasJsonKey(text, "resourceProfiles") || HasJsonKey(text, "resource_profiles");
}

Result<> ReadOtlpJson(std::string_view text, Importer& importer) {
  // The Collector's file exporter writes a request a line.
  const std::string_view first_line = Trim(text.substr(0, text.find('\n')));
  const bool in_lines = first_line.starts_with('{') && first_line.ends_with('}') &&
                        Trim(text).ends_with('}') && text.contains("\n{");
  while (!text.empty()) {
    const std::string_view one = in_lines ? TakeUntil(text, '\n') : std::exchange(text, {});
    if (in_lines && Trim(one).empty()) continue;
    ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(one, importer));
    const std::string bytes = Transcode(document.root(), kRequest, importer);
    if (bytes.empty() && !document.root()["resourceProfiles"]) {
      return Fail(ErrorCode::kBadData, "it is not OTLP's JSON: it has no resourceProfiles");
    }
    RETURN_IF_ERROR(ReadRequest(bytes, SampleLayout(), importer));
  }
  return {};
}

}  // namespace pilotlight
