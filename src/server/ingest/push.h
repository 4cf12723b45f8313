#pragma once

// What every push goes through, whatever its protocol.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/read.h"

namespace pilotlight {

using LabelMap = std::map<std::string, std::string>;

// How long a profile stands for until its sender, or the time of its next one, tells.
inline constexpr Duration kDefaultSpan = 10s;

// `labels` describe the whole push and, as in Pyroscope, replace a sample's own. Those that begin
// with "__" are the protocol's, and are dropped.
ReadOptions PushOptions(const ReadLimits& limits, const LabelMap& labels);

// The profiles of one request, as one batch. Each can be stored or refused by itself.
struct Push {
  struct Part : ImportedPart {
    std::size_t number = 0;  // In the request, from 1.
    Hash128 content;
    // With a time or an id in it, the same content again can only be a retry.
    bool is_unique = false;
  };

  // `content` is the hash of all that `imported` was made from. Fails only past a limit.
  Result<> Add(Imported imported, Hash128 content, bool is_unique, const ReadLimits& limits);
  // Takes the place of a profile that cannot be read.
  void AddUnreadable(const Error& cause) { Reject(++profiles, cause); }
  void Reject(std::size_t number, const Error& cause);

  Batch batch;
  std::vector<Part> parts;
  std::size_t profiles = 0;
  std::size_t rejected = 0;
  std::optional<Error> first_rejection;
  std::vector<std::string> warnings;
};

}  // namespace pilotlight
