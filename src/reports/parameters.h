#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace pilotlight {

// A route's parameters, or the flags of a command under their parameters' names. One may be given
// several times, and its values keep their order.
class Parameters {
 public:
  using Entries = std::multimap<std::string, std::string, std::less<>>;

  Parameters() = default;
  Parameters(std::initializer_list<Entries::value_type> entries) : entries_(entries) {}
  template <class Range>
  static Parameters Of(const Range& entries) {
    Parameters parameters;
    parameters.entries_.insert(entries.begin(), entries.end());
    return parameters;
  }

  void Add(std::string name, std::string value) {
    entries_.emplace(std::move(name), std::move(value));
  }
  // Replaces all of that name.
  void Set(std::string name, std::string value);
  // Adds those whose names are absent.
  void AddDefaults(const Parameters& defaults);

  bool Has(std::string_view name) const { return entries_.contains(name); }
  // Without the empty ones, which count as absent.
  std::vector<std::string> GetAll(std::string_view name) const;
  // The first of those, or empty.
  std::string Get(std::string_view name) const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool operator==(const Parameters&) const = default;

 private:
  Entries entries_;
};

}  // namespace pilotlight
