#include "runtimes/python/lock_names.h"

#include <algorithm>

namespace pilotlight::python {
namespace {

constexpr Duration kMemory = 10s;
constexpr std::size_t kMaxVariables = 256;
constexpr std::size_t kMaxNames = 200;
constexpr std::size_t kLongestName = 120;

}  // namespace

std::string LockNames::NameOf(Object lock, std::string_view kind, const Scope& scope,
                              std::string_view function, Instant now) {
  if (variables_.size() > kMaxVariables) variables_.clear();
  auto& [variable, found] = variables_[lock];
  if (variable.empty() || now - found > kMemory) {
    variable = VariableOf(lock, scope);
    found = now;
  }
  std::string name = variable.empty() ? fmt::format("{} in {}", kind, function) : variable;
  if (name.size() > kLongestName || (uses_.size() >= kMaxNames && !uses_.contains(name))) {
    return std::string(kind);
  }
  return Numbered(std::move(name), lock, now);
}

std::string LockNames::VariableOf(Object lock, const Scope& scope) {
  if (std::string global = objects_.KeyOf(scope.globals, lock); !global.empty()) return global;
  for (const Object argument : scope.arguments) {
    const Object owner = objects_.WithoutCell(argument);
    const std::string attribute = objects_.AttributeOf(owner, lock);
    if (!attribute.empty()) return fmt::format("{}.{}", objects_.TypeOf(owner).name, attribute);
  }
  return {};
}

// Two instances' locks that are contended at once get two names, so that a deadlock shows as one.
std::string LockNames::Numbered(std::string name, Object lock, Instant now) {
  auto& uses = uses_[name];
  auto* use = std::ranges::find(uses, lock, &Use::lock);
  if (use == uses.end()) {
    use = std::ranges::find_if(
        uses, [now](const Use& other) { return other.lock == 0 || now - other.last > kMemory; });
  }
  if (use == uses.end()) return name;
  *use = {lock, now};
  if (use != uses.begin()) name += fmt::format(" #{}", use - uses.begin() + 1);
  return name;
}

}  // namespace pilotlight::python
