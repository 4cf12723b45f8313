#include "runtimes/hotspot/allocations.h"

#include <algorithm>
#include <map>

#include "runtimes/hotspot/methods.h"
#include "symbols/alloc_tracer.h"

namespace pilotlight::hotspot {
namespace {

void HideAllocator(const RuntimeSample& sample) {
  const std::vector<RuntimeAddress>& frames = sample.stack.user;
  std::vector<Placement>& placements = sample.managed().placements;
  if (frames.empty()) return;
  const Space::Mapping* libjvm = sample.space.Find(frames.front());
  std::uint32_t depth = 0;
  while (depth < frames.size() && sample.space.Find(frames[depth]) == libjvm) ++depth;
  if (depth == frames.size()) return;
  const std::uint32_t in_libjvm = depth;
  for (Placement& placement : placements) {
    if (placement.depth != depth++) break;
    if (placement.frame && placement.frame->library == kJavaLibrary) break;
    placement.frame = nullptr;  // The stub by which compiled code calls the JVM.
  }
  for (depth = 0; depth < in_libjvm; ++depth) placements.push_back({depth});
}

}  // namespace

std::shared_ptr<const TlabHooks> FindTlabHooks(const LoadedBinary& libjvm,
                                               const ObjectLayout& layout) {
  const TlabHooks hooks{{libjvm.Find(symbols::kInNewTlabSymbol)},
                        {libjvm.Find(symbols::kOutsideTlabSymbol)},
                        layout.thread.allocated_bytes};
  if (hooks.in_new_tlab.value == 0 || hooks.outside_tlab.value == 0) return nullptr;
  return std::make_shared<TlabHooks>(hooks);
}

std::string TypeName(std::string_view internal_name) {
  static const std::map<std::string_view, std::string_view> primitives{
      {"B", "byte"}, {"C", "char"}, {"D", "double"}, {"F", "float"},
      {"I", "int"},  {"J", "long"}, {"S", "short"},  {"Z", "boolean"}};
  const std::size_t dimensions =
      std::min(internal_name.find_first_not_of('['), internal_name.size());
  std::string_view element = internal_name.substr(dimensions);
  if (dimensions != 0 && primitives.contains(element)) {
    element = primitives.at(element);
  } else if (dimensions != 0 && element.starts_with('L') && element.ends_with(';')) {
    element = element.substr(1, element.size() - 2);
  }
  std::string name = ClassName(element);
  for (std::size_t dimension = 0; dimension < dimensions; ++dimension) name += "[]";
  return name;
}

void AllocationLabeler::Label(const RuntimeSample& sample) {
  HideAllocator(sample);
  classes_.ForgetIfUnloaded();
  const auto type = classes_.At(sample.managed().allocated_class);
  sample.managed().labels.emplace_back(
      kClassLabel, type ? Bounded(TypeName(type->name), sample.time) : "[unknown class]");
}

// Each name is a series in the store. Samples go by bytes, so the large classes come first.
std::string AllocationLabeler::Bounded(const std::string& name, Instant now) {
  constexpr std::size_t kMaxNames = 200;
  constexpr Duration kPeriod = 10min;
  if (now - names_since_ > kPeriod) {
    names_.clear();
    names_since_ = now;
  }
  if (names_.size() < kMaxNames) names_.insert(name);
  return names_.contains(name) ? name : "[other classes]";
}

}  // namespace pilotlight::hotspot
