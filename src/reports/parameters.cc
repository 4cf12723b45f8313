#include "reports/parameters.h"

namespace pilotlight {

void Parameters::Set(std::string name, std::string value) {
  entries_.erase(name);
  Add(std::move(name), std::move(value));
}

void Parameters::AddDefaults(const Parameters& defaults) {
  for (const auto& [name, value] : defaults) {
    if (!Has(name)) Add(name, value);
  }
}

std::vector<std::string> Parameters::GetAll(std::string_view name) const {
  std::vector<std::string> values;
  for (auto [at, end] = entries_.equal_range(name); at != end; ++at) {
    if (!at->second.empty()) values.push_back(at->second);
  }
  return values;
}

std::string Parameters::Get(std::string_view name) const {
  const std::vector<std::string> values = GetAll(name);
  return values.empty() ? "" : values.front();
}

}  // namespace pilotlight
