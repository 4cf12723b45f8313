#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/importer.h"

namespace pilotlight::jfr {

// The labels that Pyroscope's Java agent sends beside a recording, whose events refer to them.
class Contexts {
 public:
  // Reads ReadOptions::jfr_labels, a LabelsSnapshot message.
  Result<> Read(Importer& importer);

  // Empty if there is none with this id.
  std::string_view String(std::uint64_t id) const;
  // At most `most` of them.
  std::vector<LabelText> Labels(std::uint64_t context_id, std::size_t limit) const;

 private:
  std::string expanded_;
  std::map<std::uint64_t, std::string_view> contexts_;
  std::map<std::uint64_t, std::string_view> strings_;
};

}  // namespace pilotlight::jfr
