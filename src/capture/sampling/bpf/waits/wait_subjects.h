#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "capture/model/events.h"
#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/bpf/programs/socket_records.h"

namespace pilotlight {

// Decodes what the programs say that a wait is on.
class WaitSubjects {
 public:
  explicit WaitSubjects(BpfObject& object);

  // Sets `target`, `peer` and `thread_start`, from a result of WaitSubjectOf.
  void Describe(std::uint64_t subject, WaitInfo& info);
  // The value of the label `peer`. Empty if there is none.
  std::string PeerOf(WaitSubject subject);

 private:
  void SetClocks();

  int peers_;
  Clocks* clocks_ = nullptr;
  std::unordered_map<std::uint32_t, std::string> names_;
};

}  // namespace pilotlight
