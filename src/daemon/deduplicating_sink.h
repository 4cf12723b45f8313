#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/monotonic.h"
#include "profile/sink.h"

namespace pilotlight {

// Counts a process once when two captures of its machine both see it, such as `up` and an agent.
// For each process, type and moment, the capture whose batch arrived first is the one that counts.
// Machines are told apart by labels::kCapture, and never by their names alone.
//
// What it knows is bounded, and lives in memory. When it knows too little, it keeps the samples.
class DeduplicatingSink final : public Sink {
 public:
  explicit DeduplicatingSink(Sink& next) : next_(next) {}

  Result<> Write(const Batch& batch) override;
  Result<> AddNames(const Names& names) override { return next_.AddNames(names); }

 private:
  class Machine;
  struct Entry {
    std::shared_ptr<Machine> machine;
    Instant last_used;
  };

  std::shared_ptr<Machine> Find(std::string_view machine);

  Sink& next_;
  std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> machines_;
};

}  // namespace pilotlight
