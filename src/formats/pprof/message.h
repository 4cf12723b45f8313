#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "formats/importer.h"

namespace pilotlight::pprof {

// A Profile message, split into its records. Fields come in any order, so nothing can be resolved
// before the end.
struct Message {
  std::vector<std::string_view> sample_types;
  std::vector<std::string_view> samples;
  std::vector<std::string_view> mappings;
  std::vector<std::string_view> locations;
  std::vector<std::string_view> functions;
  std::vector<std::string_view> strings;
  std::string_view period_type;
  std::int64_t period = 0;
  std::int64_t time_nanos = 0;
  std::int64_t duration_nanos = 0;
  std::uint64_t default_sample_type = 0;
  bool ends_in_string = false;

  static Result<Message> Split(std::string_view bytes, Importer& importer);
};

// Resolves a message's references, each when it is first used. What is missing is reported as
// repaired, and reads as unknown.
class Tables {
 public:
  Tables(const Message& message, Importer& importer);
  ~Tables();

  std::string_view String(std::uint64_t index);
  FrameId Frame(std::uint64_t location_id);

  // Plain protobuf that is cut between two fields parses; only its references give it away.
  bool seems_truncated() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::unexpected<Error> Truncated();

}  // namespace pilotlight::pprof
