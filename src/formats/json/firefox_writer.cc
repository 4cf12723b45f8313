#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "base/json_writer.h"
#include "formats/decimal.h"
#include "formats/json/firefox.h"
#include "profile/labels.h"
#include "profile/stack_reader.h"

namespace pilotlight {
namespace {

constexpr int kGeckoVersion = 27;
constexpr int kProcessedVersion = 49;
constexpr int kMillisScale = 6;  // Nanoseconds as milliseconds.

// A name and a colour for each FrameKind.
constexpr std::array<std::pair<std::string_view, std::string_view>, kFrameKindCount> kCategories{
    {{"Other", "grey"}, {"Native", "blue"}, {"Kernel", "orange"}, {"Managed", "yellow"}}};

struct ThreadKey {
  std::string_view host, service, pid, tid, name;
  auto operator<=>(const ThreadKey&) const = default;
};

// A table is an object of columns.
template <class Rows, class Cell>
void WriteColumn(JsonWriter& json, std::string_view name, const Rows& rows, Cell cell) {
  json.Key(name).BeginArray();
  for (const auto& row : rows) json.Write(cell(row));
  json.EndArray();
}

void WriteConstantColumns(JsonWriter& json, std::initializer_list<std::string_view> names,
                          std::size_t length, std::string_view value) {
  for (const std::string_view name : names) {
    json.Key(name).BeginArray();
    for (std::size_t i = 0; i < length; ++i) json.Raw(value);
    json.EndArray();
  }
}

void WriteEmptyTable(JsonWriter& json, std::string_view name,
                     std::initializer_list<std::string_view> columns) {
  json.Key(name).BeginObject().Field("length", 0);
  WriteConstantColumns(json, columns, 0, "");
  json.EndObject();
}

// Each thread has its own functions, frames and tree of stacks.
class ThreadTables {
 public:
  std::uint32_t AddStack(std::span<const Call> calls, const Dictionary& dictionary) {
    std::optional<std::uint32_t> prefix;
    for (const Call& call : calls) {
      const std::uint32_t function =
          functions_.Add({AddString(call.name), AddString(dictionary[call.file]),
                          call.kind == FrameKind::kManaged});
      prefix = stacks_.Add({prefix, frames_.Add({function, call.line, Index(call.kind)})});
    }
    return *prefix;
  }

  void Write(JsonWriter& json) const {
    const auto& [stacks, frames, functions] = std::tie(stacks_.rows, frames_.rows, functions_.rows);
    json.Key("stackTable").BeginObject().Field("length", stacks.size());
    WriteColumn(json, "prefix", stacks, [](const auto& row) { return row.first; });
    WriteColumn(json, "frame", stacks, [](const auto& row) { return row.second; });
    WriteColumn(json, "category", stacks,
                [this](const auto& row) { return frames_.rows[row.second].category; });
    WriteConstantColumns(json, {"subcategory"}, stacks.size(), "0");

    json.EndObject().Key("frameTable").BeginObject().Field("length", frames.size());
    WriteColumn(json, "func", frames, [](const Place& row) { return row.function; });
    WriteColumn(json, "category", frames, [](const Place& row) { return row.category; });
    WriteColumn(json, "line", frames, [](const Place& row) { return UnlessZero(row.line); });
    WriteConstantColumns(json, {"address"}, frames.size(), "-1");
    WriteConstantColumns(json, {"inlineDepth", "subcategory"}, frames.size(), "0");
    WriteConstantColumns(json, {"nativeSymbol", "innerWindowID", "implementation", "column"},
                         frames.size(), "null");

    json.EndObject().Key("funcTable").BeginObject().Field("length", functions.size());
    WriteColumn(json, "name", functions, [](const Function& row) { return row.name; });
    WriteColumn(json, "fileName", functions,
                [](const Function& row) { return UnlessZero(row.file); });
    WriteColumn(json, "isJS", functions, [](const Function& row) { return row.managed; });
    WriteConstantColumns(json, {"relevantForJS"}, functions.size(), "false");
    WriteConstantColumns(json, {"resource"}, functions.size(), "-1");
    WriteConstantColumns(json, {"lineNumber", "columnNumber"}, functions.size(), "null");

    json.EndObject().Key("stringArray").WriteArray(strings_.rows);
    WriteEmptyTable(json, "resourceTable", {"lib", "name", "host", "type"});
    WriteEmptyTable(json, "nativeSymbols", {"libIndex", "address", "name", "functionSize"});
    WriteEmptyTable(json, "markers", {"data", "name", "startTime", "endTime", "phase", "category"});
  }

 private:
  template <class Row>
  struct Table {
    std::vector<Row> rows;
    std::map<Row, std::uint32_t> positions;

    std::uint32_t Add(const Row& row) {
      const auto [at, added] = positions.try_emplace(row, rows.size());
      if (added) rows.push_back(row);
      return at->second;
    }
  };
  struct Function {
    std::uint32_t name, file;
    bool managed;
    auto operator<=>(const Function&) const = default;
  };
  struct Place {
    std::uint32_t function, line, category;
    auto operator<=>(const Place&) const = default;
  };

  static std::optional<std::uint32_t> UnlessZero(std::uint32_t number) {
    return number == 0 ? std::nullopt : std::optional(number);
  }
  std::uint32_t AddString(std::string_view text) { return text.empty() ? 0 : strings_.Add(text); }

  Table<std::string_view> strings_{.rows = {""}};
  Table<Function> functions_;
  Table<Place> frames_;
  Table<std::pair<std::optional<std::uint32_t>, std::uint32_t>> stacks_;  // Prefix and frame.
};

void WriteSamples(JsonWriter& json, const Profile& profile,
                  std::span<const Profile::Row* const> rows, StackReader& reader) {
  ThreadTables tables;
  std::map<StackId, std::uint32_t> stacks;
  json.Key("samples").BeginObject().Field("length", rows.size());
  WriteColumn(json, "stack", rows, [&](const Profile::Row* row) {
    const auto [at, added] = stacks.try_emplace(row->stack);
    if (added) at->second = tables.AddStack(reader.Read(row->stack), profile.dictionary);
    return at->second;
  });
  json.Key("time").BeginArray();
  for (const Profile::Row* row : rows) {
    const Duration offset = profile.step == 0ns ? 0ns : row->block - profile.range.from;
    json.WriteDecimal(std::max(offset, 0ns).count(), kMillisScale);
  }
  const auto nanos = NanosPerUnit(profile.type.unit);
  json.EndArray().Key("weight").BeginArray();
  for (const Profile::Row* row : rows) {
    json.WriteDecimal(row->value.sum * nanos.value_or(1),
                      profile.type.scale + (nanos ? kMillisScale : 0));
  }
  json.EndArray().Field("weightType", nanos                          ? "tracing-ms"
                                      : profile.type.unit == "bytes" ? "bytes"
                                                                     : "samples");
  json.EndObject();
  tables.Write(json);
}

void WriteMeta(JsonWriter& json, const Profile& profile, const WriteOptions& options) {
  json.Key("meta").BeginObject().Field("version", kGeckoVersion);
  json.Field("preprocessedProfileVersion", kProcessedVersion).Field("product", options.title);
  json.Key("startTime")
      .WriteDecimal(profile.range.empty() ? 0 : ToNanos(profile.range.from), kMillisScale);
  // The interval is how wide a sample is drawn.
  const Value total = profile.Total();
  const bool has_ticks = profile.type.name == "cpu" && profile.type.unit == "nanoseconds" &&
                         total.has_counts() && total.count != 0;
  json.Key("interval")
      .WriteDecimal(std::max<Int128>(has_ticks ? total.sum / total.count : 0,
                                     std::max<Duration>(profile.step, 1ms).count()),
                    kMillisScale);
  json.Field("processType", 0).Field("stackwalk", 1).Field("symbolicated", true);
  json.Field("usesOnlyOneStackType", true).Key("markerSchema").Raw("[]");
  json.Key("categories").BeginArray();
  for (const auto& [name, colour] : kCategories) {
    json.BeginObject().Field("name", name).Field("color", colour);
    json.Key("subcategories").Raw(R"(["Other"])").EndObject();
  }
  json.EndArray().EndObject();
}

}  // namespace

Result<Exported> WriteFirefox(const Profile& profile, const WriteOptions& options) {
  std::map<ThreadKey, std::vector<const Profile::Row*>> threads;
  for (const Profile::Row& row : profile.rows) {
    const auto label = [&](auto name) { return profile.dictionary.LabelValue(row.labels, name); };
    threads[{label(labels::kHost), label(labels::kService), label(labels::kPid),
             label(labels::kTid), label(labels::kThread)}]
        .push_back(&row);
  }
  if (threads.empty()) threads[{}];  // The profiler refuses a file without threads.

  JsonWriter json;
  json.BeginObject();
  WriteMeta(json, profile, options);
  json.Key("libs").Raw("[]").Key("threads").BeginArray();
  StackReader reader(profile.dictionary);
  std::map<std::string, int> uses_of_tid;
  for (auto& [key, rows] : threads) {
    std::ranges::stable_sort(rows, {}, &Profile::Row::block);
    const std::string_view name = key.name.empty() ? key.service : key.name;
    // Ids may be text, and must not repeat, as they do across hosts or when a thread is renamed.
    std::string tid(key.tid.empty() ? "0" : key.tid);
    if (const int use = uses_of_tid[tid]++; use != 0) tid += fmt::format(".{}", use);
    json.BeginObject().Field("name", name.empty() ? profile.type.name : name).Field("tid", tid);
    json.Field("pid", key.pid.empty() ? key.service : key.pid).Field("processName", key.service);
    json.Field("isMainThread", !key.pid.empty() && key.pid == tid).Field("processType", "default");
    json.Field("processStartupTime", 0).Field("processShutdownTime", nullptr);
    json.Field("registerTime", 0).Field("unregisterTime", nullptr).Key("pausedRanges").Raw("[]");
    WriteSamples(json, profile, rows, reader);
    json.EndObject();
  }
  return Exported{json.EndArray().EndObject().Take()};
}

}  // namespace pilotlight
