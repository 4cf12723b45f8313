#pragma once

// Profiles out, for other tools.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/selection.h"
#include "base/result.h"
#include "profile/profile.h"

namespace pilotlight {

struct Check;

struct WriteOptions {
  std::string title;             // What was profiled, for the formats that show it.
  const Check* check = nullptr;  // Export sets it for a format that shows it.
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
  bool shows_check = false;
};

std::span<const OutputFormat> OutputFormats();

// Null if there is none.
const OutputFormat* FindOutputFormat(std::string_view name);
const OutputFormat* OutputFormatOfPath(std::string_view path);

// Reads the selection in as much detail as the format holds, and writes it. The notes include the
// source's, and the reason if nothing was selected.
Result<Exported> Export(Source& source, const Selection& selection, const OutputFormat& format,
                        WriteOptions options = {});

}  // namespace pilotlight
