#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/decimal.h"
#include "formats/read.h"

namespace pilotlight {

// What every reader builds its Batch with. It repairs text, keeps to the limits, and keeps the
// report. Once a limit is passed nothing more is added, and the next Add returns the error.
class Importer {
 public:
  explicit Importer(const ReadOptions& options) : options_(options) {}

  const ReadOptions& options() const { return options_; }
  const Dictionary& dictionary() const { return batch_.dictionary; }

  // The record being read, for the report: At("line", 3). `unit` is a literal.
  void At(const char* unit, std::uint64_t number) {
    unit_ = unit;
    number_ = number;
  }
  void Skip(std::string_view why) { Count(report_.skipped, why); }
  void Repair(std::string_view what) { Count(report_.repaired, what); }
  void Note(std::string note);

  // The position of the type with this name and unit, which is added if it is new. The first type
  // is the default, unless another is made so.
  std::uint32_t AddType(std::string_view name, std::string_view unit);
  void MakeDefault(std::uint32_t type) { default_type_ = type; }

  StringId AddText(std::string_view text);
  BinaryId AddBinary(std::string_view file_id, std::string_view path);
  // Kernel frames lose their addresses here.
  FrameId AddFrame(Frame frame);
  FrameId AddFunction(std::string_view name, FrameKind kind = FrameKind::kNamed,
                      std::string_view file = {}, std::int64_t line = 0);
  // Stands in where the file names a frame that it does not have.
  FrameId UnknownFrame() { return AddFrame({.kind = FrameKind::kNative}); }
  // Root first. The stand-ins that we export, "[cut: REASON]" and "[no stack]", are read back.
  StackId AddStack(std::span<const FrameId> frames, Cut cut = Cut::kWhole);
  LabelSetId AddLabels(std::span<const LabelText> labels, LabelSetId base = {});
  // Where `base` has another value under one of these names, that is kept as `exported_NAME`.
  LabelSetId AddOwnLabels(std::span<const LabelText> labels, LabelSetId base);
  // The labels of a thread. What is empty is left out.
  LabelSetId AddThread(std::string_view name, std::string_view pid, std::string_view tid,
                       LabelSetId base = {});

  // `sample.time` is the time of day after HasTimeOfDay, and else counts from any origin.
  Result<> Add(const Sample& sample);
  // For a value that may have a fraction. It stands for one observation, or for an unknown number.
  Result<> Add(Sample sample, Decimal value, bool is_one_observation = false);
  // Declares that a type's values are numbers of samples, unless they cannot be.
  void TakeAsCounts(std::uint32_t type);

  void SetPeriodType(std::string_view name, std::string_view unit);
  void HasTimeOfDay() { report_.has_own_time = true; }
  // The origin was watching throughout `range`, on the samples' clock.
  void Watched(TimeRange range) { parts_.back().range = parts_.back().range.Hull(range); }
  // For a file of several profiles: what follows is the next one's.
  Result<> BeginPart(LabelSetId sender);

  // Counts a reader's own tables against the limit on memory. Call it before they are allocated.
  Result<> Charge(std::size_t bytes);
  Result<> CheckDepth(std::size_t depth);
  Result<> CheckLabels(std::size_t count);
  Result<> status() const;

  Result<Imported> Finish(InputFormat format) &&;

 private:
  void Count(ReadReport::Tally& tally, std::string_view what);
  void PassLimit(std::string_view what, std::string_view limit);
  void CheckMemory();
  void PutDefaultFirst();
  void MeasureParts(std::vector<Sample*>& snapshots);
  void PlaceInTime();
  void ApplyLabels();

  const ReadOptions& options_;
  Batch batch_;
  ReadReport report_;
  ProfileType period_type_;
  std::vector<ImportedPart> parts_{1};
  bool has_parts_ = false;
  std::uint64_t negative_values_ = 0;
  std::optional<Error> failure_;
  const char* unit_ = nullptr;
  std::uint64_t number_ = 0;
  std::uint32_t default_type_ = 0;
  std::size_t charged_bytes_ = 0;
  std::size_t frames_walked_ = 0;
  std::vector<std::uint32_t> frame_depths_;  // By frame: its functions, inlined ones included.
  std::vector<std::pair<std::string, std::string>> declared_types_;  // Name and unit, as given.
};

// Nothing unless it is a plausible time of day: from 1980 to 2200.
std::optional<Time> TimeOfDay(Int128 unix_nanos);
// A length or an offset from a file, held within 50 years so that adding them cannot overflow.
Duration BoundedDuration(Int128 nanos);
// A line number from a file; zero if it cannot be one.
std::uint32_t LineNumber(std::int64_t number);

}  // namespace pilotlight
