#pragma once

// Profiles out, for other tools.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace pilotlight {

struct WriteOptions {
  std::string title;  // What was profiled, for the formats that show it.
};

struct Exported {
  std::string bytes;
  std::vector<std::string> notes;  // What the format could not hold, for the user.
};

struct OutputFormat {
  // What the format can keep apart, and so how to split the profile for it.
  enum class Detail { kStacks, kLabels, kLabelsAndTime };

  std::string_view name;
  std::string_view endings;  // Of file names, with spaces between; the usual one first.
  std::string_view media_type;
  Detail detail = Detail::kStacks;
  Result<Exported> (*write)(const Profile& profile, const WriteOptions& options) = nullptr;
};

// The formats that can be chosen.
class OutputFormats {
 public:
  // Those of this folder, after any that are written elsewhere.
  explicit OutputFormats(std::initializer_list<OutputFormat> others = {});

  std::vector<std::string> Names() const;
  Result<const OutputFormat*> Named(std::string_view name) const;
  const OutputFormat* OfPath(std::string_view path) const;  // Null if it does not tell.

 private:
  std::vector<OutputFormat> formats_;
};

}  // namespace pilotlight
