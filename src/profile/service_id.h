#pragma once

#include <compare>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "profile/dictionary.h"
#include "profile/labels.h"

namespace pilotlight {

namespace labels {
inline constexpr std::string_view kNamespace = "namespace";
inline constexpr std::string_view kPod = "pod";
}  // namespace labels

// One name can stand for several services, such as `api` in the namespaces `staging` and `prod`.
struct ServiceId {
  std::string name;
  std::string name_space;

  static ServiceId Of(const Dictionary& dictionary, LabelSetId set) {
    return {std::string(dictionary.LabelValue(set, labels::kService)),
            std::string(dictionary.LabelValue(set, labels::kNamespace))};
  }
  // From the values of ServiceLabels.
  static ServiceId Of(std::span<const std::string> values) { return {values[0], values[1]}; }
  std::vector<std::string> Values() const { return {name, name_space}; }

  // "prod/api", or "api" outside a namespace.
  std::string Title() const {
    return name_space.empty() || name.empty() ? name_space + name : name_space + "/" + name;
  }

  auto operator<=>(const ServiceId&) const = default;
};

// The two labels that tell services apart, and then `more`.
inline std::vector<std::string> ServiceLabels(std::initializer_list<std::string_view> more = {}) {
  std::vector<std::string> names{std::string(labels::kService), std::string(labels::kNamespace)};
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

}  // namespace pilotlight
