#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/importer.h"

namespace pilotlight::perf {

struct Event {
  perf_event_attr attr{};
  std::string name;
};

struct Record {
  std::uint32_t type = 0;
  std::uint16_t misc = 0;
  std::string_view body;
  std::uint64_t time = 0;
  std::uint32_t event = 0;  // Position in File::events.
};

// A perf.data file, taken apart. It holds views of the bytes that it was read from.
struct File {
  std::vector<Event> events;                                  // Never empty.
  std::vector<Record> records;                                // The kernel's, in time order.
  std::map<std::string, std::string, std::less<>> build_ids;  // In hex, by path.
  std::string_view host;
  std::string_view machine;                   // As `uname -m` has it.
  std::optional<Int128> clock_to_unix_nanos;  // Added to a record's time. Needs `perf record -k`.
  std::unique_ptr<std::string> expanded;      // The records that were compressed.

  static Result<File> Read(std::string_view bytes, Importer& importer);
};

// The text before the first zero.
inline std::string_view ZeroEnded(std::string_view bytes) {
  return bytes.substr(0, bytes.find('\0'));
}

}  // namespace pilotlight::perf
