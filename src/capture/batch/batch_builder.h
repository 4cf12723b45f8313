#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "capture/batch/wait_labeler.h"
#include "capture/unwinding/attributed_sample.h"
#include "profile/batch.h"

namespace pilotlight {

// A batch whose frames have no names yet, and whose kernel frames still have addresses.
struct UnsymbolizedBatch {
  Batch batch;
  std::map<BinaryId, std::shared_ptr<const OpenBinary>> binaries;
  std::vector<PendingWait> waits;
  // The last frame but one of these is from the link register. Only names tell if it is a caller.
  std::set<StackId> with_link_register;
};

// How many samples never reached the store, by type and reason.
using LostSamples = std::map<std::pair<std::string, std::string>, std::uint64_t>;

// Turns runtime addresses into frames of binaries, and processes into labels.
class BatchBuilder {
 public:
  using Labels = std::vector<std::pair<std::string, std::string>>;

  // `labels` go on every sample, and override those that we work out.
  BatchBuilder(std::vector<ProfileType> types, Labels labels, Instant start,
               bool marks_pods = false);

  bool Collects(std::string_view type) const;

  void Add(const AttributedSample& sample);

  // A measure of the whole capture, or with `process`, of that process during this batch.
  void AddMeasure(std::string_view type, std::int64_t amount,
                  std::span<const LabelText> labels = {},
                  const std::shared_ptr<Process>& process = nullptr);

  // For how many of each process's samples its runtimes could be read.
  void AddRuntimeMeasures();

  // The processes that have samples in this batch.
  std::vector<std::shared_ptr<Process>> processes() const;

  // Ends this batch at `end`, and starts the next.
  UnsymbolizedBatch Take(Instant end);

 private:
  void Begin(Instant start);
  StackId AddStack(const AttributedSample& sample);
  FrameId AddFrame(const Space& space, RuntimeAddress address);
  void AddUserFrames(const AttributedSample& sample);
  FrameId AddManagedFrame(const std::shared_ptr<const ManagedFrame>& frame);
  FrameId AddLock(const Space& space, RuntimeAddress address);
  BinaryId AddBinary(const std::shared_ptr<CodeFile>& file);
  LabelSetId ProcessLabels(const std::shared_ptr<Process>& process);
  LabelSetId ThreadLabels(const AttributedSample& sample);
  LabelSetId WithOwnLabels(std::vector<LabelText> labels);

  std::vector<ProfileType> types_;
  Labels labels_;
  bool marks_pods_;
  std::string host_;
  std::uint64_t number_ = 0;
  Instant start_;
  Time wall_start_;
  UnsymbolizedBatch current_;
  std::vector<std::size_t> whole_batch_;  // Positions of samples that hold for the whole batch.
  std::unordered_map<std::shared_ptr<CodeFile>, BinaryId> binaries_;
  // By file and ELF address. `binaries_` keeps the files alive.
  boost::unordered_flat_map<std::pair<const CodeFile*, std::uint64_t>, FrameId> native_frames_;
  std::unordered_map<std::shared_ptr<const ManagedFrame>, FrameId> managed_frames_;
  std::unordered_map<std::shared_ptr<Process>, LabelSetId> process_labels_;
  std::map<std::tuple<LabelSetId, int, std::array<char, 16>>, LabelSetId> thread_labels_;
  std::vector<FrameId> frames_;
};

}  // namespace pilotlight
