#include "cli/store_flags.h"

#include "base/text.h"
#include "cli/directories.h"

namespace pilotlight {
namespace {

Result<Duration> ParseRetention(const std::string& text) {
  ASSIGN_OR_RETURN(const Duration span, ParseDuration(text));
  if (span > Duration::zero()) return span;
  return Fail(ErrorCode::kUsage, "'{}' would keep nothing; give a time such as 90d", text);
}

}  // namespace

void StoreFlags::Declare(Flags& flags) {
  flags.Add("--data", "DIR",
            "The store (default: /var/lib/pilotlight for root, else ~/.local/share/pilotlight)",
            data);
  flags.AddParsed("--retention", "DURATION", "How long history is kept (default: 90d)",
                  options.retention, ParseRetention);
  flags.Add("--raw-retention", "DURATION",
            "How long each sample keeps its own time and thread (default: 3d)",
            options.raw_retention);
  flags.AddParsed("--max-disk", "SIZE", "Drop the oldest history past this size, such as 20G",
                  options.max_disk, ParseBytes);
}

Result<std::unique_ptr<Store>> StoreFlags::Open() const {
  ASSIGN_OR_RETURN(const std::string directory, data.empty() ? DefaultDataDirectory() : data);
  return OpenStore(directory, options);
}

}  // namespace pilotlight
