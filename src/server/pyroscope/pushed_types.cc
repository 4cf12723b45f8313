#include "server/pyroscope/pushed_types.h"

#include <algorithm>
#include <array>

#include "formats/decimal.h"
#include "profile/profile_builder.h"
#include "server/pyroscope/type_id.h"

namespace pilotlight::pyroscope {
namespace {

struct TextType {
  std::string_view ending;
  std::string_view id;
  Aggregation aggregation = Aggregation::kSum;
};

constexpr std::string_view kCpu = "process_cpu:cpu:nanoseconds:cpu:nanoseconds";
constexpr std::string_view kWall = "wall:wall:nanoseconds:cpu:nanoseconds";
constexpr auto kTextTypes = std::to_array<TextType>({
    {"cpu", kCpu},
    {"itimer", kCpu},
    {"wall", kWall},
    {"seconds", kWall},
    {"milliseconds", kWall},
    {"microseconds", kWall},
    {"nanoseconds", kWall},
    {"inuse_objects", "memory:inuse_objects:count::", Aggregation::kGauge},
    {"inuse_space", "memory:inuse_space:bytes::", Aggregation::kGauge},
    {"live", "memory:live:count::", Aggregation::kGauge},
    {"alloc_objects", "memory:alloc_objects:count::"},
    {"alloc_space", "memory:alloc_space:bytes::"},
    {"alloc_in_new_tlab_objects", "memory:alloc_in_new_tlab_objects:count::"},
    {"alloc_in_new_tlab_bytes", "memory:alloc_in_new_tlab_bytes:bytes::"},
    {"alloc_outside_tlab_objects", "memory:alloc_outside_tlab_objects:count::"},
    {"alloc_outside_tlab_bytes", "memory:alloc_outside_tlab_bytes:bytes::"},
    {"bytes", "memory:samples:bytes::"},
    {"goroutines", "goroutine:goroutines:count::", Aggregation::kGauge},
    {"mutex_count", "mutex:contentions:count::"},
    {"mutex_duration", "mutex:delay:nanoseconds::"},
    {"block_count", "block:contentions:count::"},
    {"block_duration", "block:delay:nanoseconds::"},
    {"lock_count", "block:contentions:count::"},
    {"lock_duration", "block:delay:nanoseconds::"},
    {"exceptions", "exceptions:samples:count::"},
});

const TextType* FindTextType(std::string_view ending) {
  const auto* found = std::ranges::find(kTextTypes, ending, &TextType::ending);
  return found == kTextTypes.end() ? nullptr : found;
}

bool Has(const Batch& batch, std::string_view type) {
  return std::ranges::count(batch.types, type, &ProfileType::name) != 0;
}

std::string_view DisplayName(std::string_view type, const TypeConfigs& given) {
  static const TypeConfigs defaults{{"samples", {"cpu"}},
                                    {"goroutine", {"goroutines"}},
                                    {"contentions", {"mutex_count"}},
                                    {"delay", {"mutex_duration"}}};
  const TypeConfigs& configs = given.empty() ? defaults : given;
  const auto found = configs.find(type);
  if (found == configs.end() || found->second.display_name.empty()) return type;
  return found->second.display_name;
}

// For a file of one profile.
void DropType(Imported& imported, std::uint32_t type) {
  Batch& batch = imported.batch;
  batch.types.erase(batch.types.begin() + type);
  std::erase_if(batch.samples, [type](const Sample& sample) { return sample.type == type; });
  for (Sample& sample : batch.samples) {
    if (sample.type > type) --sample.type;
  }
  imported.parts.front().end = batch.samples.size();
}

void KeepId(Batch& batch, std::uint32_t position, const TypeId& id) {
  const std::string text = id.ToString();
  if (text == TypeId::UsualFor(batch.types[position]).ToString()) return;
  std::vector<LabelSetId> marked(batch.dictionary.label_set_count());
  for (Sample& sample : batch.samples) {
    if (sample.type != position) continue;
    LabelSetId& set = marked[Index(sample.labels)];
    if (set == LabelSetId::kEmpty)
      set = batch.dictionary.AddLabels({{kTypeIdLabel, text}}, sample.labels);
    sample.labels = set;
  }
}

void Adopt(Batch& batch, std::uint32_t position, const TypeId& id) {
  ProfileType& type = batch.types[position];
  type.name = id.StoredName();
  type.unit = id.sample_unit;
  if (const auto ours = KnownType(type.name)) type.aggregation = ours->aggregation;
  KeepId(batch, position, id);
}

}  // namespace

std::string GuessName(const Batch& batch, const TypeConfigs& configs) {
  if (Has(batch, "wall")) return "wall";
  for (const ProfileType& type : batch.types) {
    const std::string_view shown = DisplayName(type.name, configs);
    if (shown.contains("cpu")) return "process_cpu";
    if (shown.contains("alloc_") || shown.contains("inuse_")) return "memory";
    if (shown == "space" || shown == "objects") return "memory";
    if (shown.contains("mutex_")) return "mutex";
    if (shown.contains("block_")) return "block";
    if (shown.contains("goroutines")) return "goroutines";
  }
  return std::string(DisplayName(batch.types.front().name, configs));
}

void AdoptPprofTypes(Imported& imported, std::string_view name) {
  constexpr std::string_view kDeltaPrefix = "godeltaprof_";
  if (name.starts_with(kDeltaPrefix)) name.remove_prefix(kDeltaPrefix.size());
  Batch& batch = imported.batch;
  // The wall time's values hold their counts already.
  const auto counts = std::ranges::find(batch.types, "samples", &ProfileType::name);
  if (Has(batch, "wall") && counts != batch.types.end())
    DropType(imported, counts - batch.types.begin());

  const ProfileType& period = imported.period_type;
  for (std::uint32_t position = 0; position < batch.types.size(); ++position) {
    const ProfileType& type = batch.types[position];
    TypeId id{std::string(name), type.name, type.unit, period.name, period.unit};
    if (type.name == "cpu" && name == "wall") id.name = "process_cpu";
    if (const TypeId usual = TypeId::UsualFor(type); period.name.empty() && id.Resembles(usual)) {
      id = usual;
    }
    Adopt(batch, position, id);
  }
}

void AdoptJfrTypes(Batch& batch) {
  for (std::uint32_t position = 0; position < batch.types.size(); ++position) {
    const std::string& name = batch.types[position].name;
    if (const auto id = TypeId::ForJava(name)) KeepId(batch, position, *id);
    if (name == "live") KeepId(batch, position, {"memory", name, "count", "objects", "count"});
  }
}

std::string_view TakeTypeEnding(std::string& app) {
  const std::size_t dot = app.rfind('.');
  const bool dotted = dot != std::string::npos && dot > 0;
  const TextType* type = dotted ? FindTextType(std::string_view(app).substr(dot + 1)) : nullptr;
  if (type == nullptr) return "cpu";
  app.resize(dot);
  return type->ending;
}

Result<> AdoptTextType(Batch& batch, std::string_view ending, Duration tick) {
  if (batch.types.size() != 1) {
    return Fail(ErrorCode::kBadData, "it holds several kinds of values; send one at a time");
  }
  const TextType& wanted = *FindTextType(ending);
  ASSIGN_OR_RETURN(const TypeId id, TypeId::Parse(wanted.id));
  ProfileType& type = batch.types.front();
  const bool clock = wanted.id == kCpu || wanted.id == kWall;
  if (clock && type.unit == "bytes") {
    return Fail(ErrorCode::kBadData, "it holds bytes, and not time; end the name in .alloc_space");
  }
  const Int128 factor = NanosPerUnit(type.unit).value_or(clock ? tick.count() : 1);
  const Int128 one = PowerOfTen(std::exchange(type.scale, 0));
  for (Sample& sample : batch.samples) {
    Int128 sum = 0;
    if (__builtin_mul_overflow(sample.value.sum, factor, &sum)) {
      return Fail(ErrorCode::kBadData, "a value is too large to be stored");
    }
    // Only a clock's values count samples; bytes and objects come scaled up.
    const bool counted = clock && sample.value.has_counts();
    sample.value =
        counted ? Value::Ticks(sum / one, sample.value.count) : Value::Uncounted(sum / one);
  }
  type.aggregation = wanted.aggregation;
  Adopt(batch, 0, id);
  return {};
}

}  // namespace pilotlight::pyroscope
