#include <algorithm>
#include <map>

#include "base/json_writer.h"
#include "formats/json/speedscope.h"
#include "profile/stack_reader.h"

namespace pilotlight {
namespace {

std::string_view SpeedscopeUnit(std::string_view unit) {
  const bool known = unit == "bytes" || (unit.ends_with("seconds") && NanosPerUnit(unit));
  return known ? unit : "none";
}

}  // namespace

Result<Exported> WriteSpeedscope(const Profile& profile, const WriteOptions& options) {
  StackReader reader(profile.dictionary);
  std::vector<StringId> files;  // By function.
  std::map<std::vector<std::uint32_t>, Int128> sums;
  for (const Profile::Row& row : profile.rows) {
    std::vector<std::uint32_t> functions;
    for (const Call& call : reader.Read(row.stack)) {
      functions.push_back(call.function);
      files.resize(reader.function_count());
      if (files[call.function] == StringId::kEmpty) files[call.function] = call.file;
    }
    sums[std::move(functions)] += row.value.sum;
  }

  Exported exported;
  if (std::erase_if(sums, [](const auto& entry) { return entry.second < 0; }) != 0) {
    exported.notes.emplace_back("speedscope cannot show negative values, so they were left out");
  }
  JsonWriter json;
  json.BeginObject().Field("$schema", "https://www.speedscope.app/file-format-schema.json");
  json.Field("exporter", "pilotlight").Field("name", options.title);
  json.Key("shared").BeginObject().Key("frames").BeginArray();
  for (std::uint32_t function = 0; function < files.size(); ++function) {
    json.BeginObject().Field("name", reader.Name(function));
    if (files[function] != StringId::kEmpty)
      json.Field("file", profile.dictionary[files[function]]);
    json.EndObject();
  }
  json.EndArray().EndObject();

  json.Key("profiles").BeginArray().BeginObject().Field("type", "sampled");
  json.Field("name", profile.type.name).Field("unit", SpeedscopeUnit(profile.type.unit));
  json.Key("samples").BeginArray();
  for (const auto& [functions, sum] : sums) json.WriteArray(functions);
  json.EndArray().Key("weights").BeginArray();
  Int128 total = 0;
  for (const auto& [functions, sum] : sums) {
    json.WriteDecimal(sum, profile.type.scale);
    total += sum;
  }
  json.EndArray().Field("startValue", 0).Key("endValue").WriteDecimal(total, profile.type.scale);
  exported.bytes = json.EndObject().EndArray().EndObject().Take();
  return exported;
}

}  // namespace pilotlight
