#include "server/pyroscope/type_id.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace pilotlight::pyroscope {
namespace {

// Go's block and mutex profiles have the same sample types, but must not be added up.
constexpr std::string_view kBlockPrefix = "block_";

constexpr auto kJavaIds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"alloc", "memory:alloc_in_new_tlab_bytes:bytes:space:bytes"},
    {"lock", "mutex:delay:nanoseconds:mutex:count"},
    {"park", "block:delay:nanoseconds:block:count"},
});

bool IsContention(std::string_view type) { return type == "contentions" || type == "delay"; }

bool IsMemory(std::string_view type) {
  return type.starts_with("alloc") || type.starts_with("inuse_") || type.starts_with("heap");
}

std::string WithoutColons(std::string text) {
  std::ranges::replace(text, ':', '_');
  return text;
}

}  // namespace

Result<TypeId> TypeId::Parse(std::string_view text) {
  std::string_view rest = text;
  const auto next = [&rest] { return std::string(TakeUntil(rest, ':')); };
  TypeId id{next(), next(), next(), next(), next()};
  if (std::ranges::count(text, ':') >= 4 && !id.name.empty() && !id.sample_type.empty()) return id;
  return Fail(ErrorCode::kUsage,
              "'{}' is not a profile type; write it as in "
              "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
              text);
}

TypeId TypeId::UsualFor(const ProfileType& type) {
  const std::string name = WithoutColons(type.name);
  const std::string unit = WithoutColons(type.unit);
  if (name == "cpu") return {"process_cpu", name, unit, name, unit};
  if (name == "wall" || name == "goroutine") return {name, name, unit, name, unit};
  // Grafana divides any amount of bytes by its step, but for the ids that it knows as gauges.
  if (name == "heap") return {"memory", "inuse_space", unit, "space", "bytes"};
  if (name == "heap_objects") return {"memory", "inuse_objects", unit, "space", "bytes"};
  if (IsMemory(name)) return {"memory", name, unit, "space", "bytes"};
  if (IsContention(name)) return {"mutex", name, unit, "contentions", "count"};
  if (name.starts_with(kBlockPrefix) && IsContention(name.substr(kBlockPrefix.size()))) {
    return {"block", name.substr(kBlockPrefix.size()), unit, "contentions", "count"};
  }
  return {name, name, unit, "", ""};
}

std::string TypeId::ToString() const {
  return fmt::format("{}:{}:{}:{}:{}", WithoutColons(name), WithoutColons(sample_type),
                     WithoutColons(sample_unit), WithoutColons(period_type),
                     WithoutColons(period_unit));
}

std::string TypeId::StoredName() const {
  if (name == "block" && IsContention(sample_type)) return std::string(kBlockPrefix) + sample_type;
  const bool unnamed = sample_type == "samples" && CountedClock().empty() && !name.starts_with('_');
  const std::string stored = WithoutColons(unnamed ? name : sample_type);
  const auto ours = KnownType(stored);
  return ours && ours->unit != sample_unit ? stored + '_' + WithoutColons(sample_unit) : stored;
}

std::string_view TypeId::CountedClock() const {
  if (sample_type != "samples") return "";
  if (name == "process_cpu") return "cpu";
  return name == "wall" ? "wall" : "";
}

std::optional<TypeId> TypeId::ForJava(std::string_view type_name) {
  for (const auto& [type, id] : kJavaIds) {
    if (type == type_name) return *Parse(id);
  }
  return std::nullopt;
}

std::string_view TypeId::JavaType() const {
  for (const auto& [type, id] : kJavaIds) {
    if (id == ToString()) return type;
  }
  return "";
}

std::vector<std::pair<std::string_view, std::string>> TypeId::Labels() const {
  return {{kTypeIdLabel, ToString()},       {"__name__", name},
          {"__type__", sample_type},        {"__unit__", sample_unit},
          {"__period_type__", period_type}, {"__period_unit__", period_unit}};
}

bool TypeId::IsOwnLabel(std::string_view label_name) {
  static const auto own = TypeId().Labels();
  return std::ranges::any_of(own, [&](const auto& label) { return label.first == label_name; });
}

}  // namespace pilotlight::pyroscope
