#include "formats/importer.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/snapshots.h"
#include "profile/labels.h"
#include "profile/profile_builder.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxNotes = 20;
constexpr Duration kYear = 365 * 24h;

// No format says which of its types are snapshots, so they are known by name.
Aggregation AggregationOf(std::string_view name) {
  constexpr auto kGauges =
      std::to_array<std::string_view>({"goroutine", "goroutines", "goroutineleak", "threadcreate",
                                       "objects", "space", "live", "live_bytes", "old_objects"});
  if (const auto known = KnownType(name)) return known->aggregation;
  const bool gauge = name.starts_with("inuse_") || std::ranges::count(kGauges, name) != 0;
  return gauge ? Aggregation::kGauge : Aggregation::kSum;
}

std::optional<Cut> CutNamed(std::string_view name) {
  constexpr std::string_view kPrefix = "[cut: ";
  if (!name.starts_with(kPrefix) || !name.ends_with(']')) return std::nullopt;
  const std::string_view reason = name.substr(kPrefix.size(), name.size() - kPrefix.size() - 1);
  for (int number = 1; number < kCutCount; ++number) {
    if (CutReason(static_cast<Cut>(number)) == reason) return static_cast<Cut>(number);
  }
  return std::nullopt;
}

std::vector<LabelText> AsLabels(const std::map<std::string, std::string>& labels) {
  std::vector<LabelText> texts;
  texts.reserve(labels.size());
  for (const auto& [name, value] : labels) texts.push_back({name, value});
  return texts;
}

}  // namespace

void Importer::Count(ReadReport::Tally& tally, std::string_view what) {
  if (tally.count++ != 0) return;
  tally.first =
      unit_ == nullptr ? std::string(what) : fmt::format("{} {}: {}", unit_, number_, what);
}

void Importer::Note(std::string note) {
  if (report_.notes.size() == kMaxNotes || std::ranges::count(report_.notes, note) != 0) return;
  report_.notes.push_back(std::move(note));
}

std::uint32_t Importer::AddType(std::string_view name, std::string_view unit) {
  for (std::uint32_t known = 0; known < declared_types_.size(); ++known) {
    if (declared_types_[known].first == name && declared_types_[known].second == unit) return known;
  }
  if (batch_.types.size() == options_.limits.types) {
    PassLimit("the number of profile types", FormatCount(options_.limits.types));
    return 0;
  }
  declared_types_.emplace_back(name, unit);

  // Names that begin with underscores are kept for our own measures.
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  ProfileType type{RepairUtf8(name.empty() ? unit : name), RepairUtf8(unit)};
  if (type.name.empty() || type.is_measure()) type.name = "value";
  if (type.unit.empty() || type.unit == "samples") type.unit = "count";
  while (std::ranges::count(batch_.types, type.name, &ProfileType::name) != 0) {
    type.name += "_" + type.unit;
  }
  type.aggregation = AggregationOf(type.name);
  charged_bytes_ += type.name.size() + type.unit.size();
  CheckMemory();
  return batch_.AddType(type);
}

void Importer::SetPeriodType(std::string_view name, std::string_view unit) {
  period_type_ = {RepairUtf8(name), RepairUtf8(unit)};
}

StringId Importer::AddText(std::string_view text) {
  if (failure_) return {};
  if (IsValidUtf8(text)) return batch_.dictionary.AddString(text);
  Repair("invalid UTF-8 was replaced");
  return batch_.dictionary.AddString(RepairUtf8(text));
}

BinaryId Importer::AddBinary(std::string_view file_id, std::string_view path) {
  return batch_.dictionary.AddBinary({AddText(file_id), AddText(path)});
}

FrameId Importer::AddFrame(Frame frame) {
  if (failure_) return {};
  if (frame.kind == FrameKind::kKernel) frame.address = frame.function_start = 0;
  const FrameId id = batch_.dictionary.AddFrame(frame);
  if (Index(id) >= frame_depths_.size()) {
    frame_depths_.resize(Index(id) + 1, 1);
    frame_depths_.back() = std::max<std::size_t>(frame.lines.size(), 1);
    CheckMemory();
  }
  return id;
}

FrameId Importer::AddFunction(std::string_view name, FrameKind kind, std::string_view file,
                              std::int64_t line) {
  const Line place{AddText(name), AddText(file), LineNumber(line)};
  return AddFrame({.kind = kind, .lines = {&place, 1}});
}

StackId Importer::AddStack(std::span<const FrameId> frames, Cut cut) {
  if (failure_) return {};
  Dictionary& dictionary = batch_.dictionary;
  if (!frames.empty() && dictionary[frames.front()].lines.size() == 1) {
    const std::string_view root = dictionary[dictionary[frames.front()].lines[0].function];
    if (root == "[no stack]" && frames.size() == 1) return StackId::kEmpty;
    if (const auto named = CutNamed(root)) {
      cut = *named;
      frames = frames.subspan(1);
    }
  }
  std::size_t depth = 0;
  for (const FrameId frame : frames) depth += frame_depths_[Index(frame)];
  // A few bytes can name a deep stack again and again, which costs time though no memory.
  frames_walked_ += depth;
  if (frames_walked_ > options_.limits.frames) {
    PassLimit("the frames of all stacks together", FormatCount(options_.limits.frames));
  }
  if (!CheckDepth(depth)) return {};
  const StackId id = dictionary.AddStack({frames, cut});
  CheckMemory();
  return id;
}

LabelSetId Importer::AddLabels(std::span<const LabelText> labels, LabelSetId base) {
  if (failure_ || labels.empty()) return base;
  const ReadLimits& limits = options_.limits;
  Dictionary& dictionary = batch_.dictionary;
  std::vector<Label> set(dictionary[base].begin(), dictionary[base].end());
  for (const LabelText& label : labels) {
    if (std::max(label.name.size(), label.value.size()) > limits.label_bytes) {
      PassLimit("the length of a label", FormatBytes(static_cast<double>(limits.label_bytes)));
    }
    if (!label.name.empty()) set.push_back({AddText(label.name), AddText(label.value)});
  }
  const LabelSetId id = dictionary.AddLabels(set);
  CheckMemory();
  return CheckLabels(dictionary[id].size()) ? id : base;
}

LabelSetId Importer::AddOwnLabels(std::span<const LabelText> labels, LabelSetId base) {
  const Dictionary& dictionary = batch_.dictionary;
  std::vector<LabelText> given;
  for (const LabelText& label : labels) {
    if (label.value.empty()) continue;
    given.push_back(label);
    const std::string theirs(dictionary.LabelValue(base, label.name));
    if (theirs.empty() || theirs == label.value) continue;
    std::string name(label.name);
    while (!dictionary.LabelValue(base, name).empty()) name.insert(0, "exported_");
    base = AddLabels(std::array{LabelText{name, theirs}}, base);
  }
  return AddLabels(given, base);
}

LabelSetId Importer::AddThread(std::string_view name, std::string_view pid, std::string_view tid,
                               LabelSetId base) {
  return AddOwnLabels(
      std::to_array<LabelText>({{labels::kThread, name}, {labels::kPid, pid}, {labels::kTid, tid}}),
      base);
}

Result<> Importer::BeginPart(LabelSetId sender) {
  if (std::exchange(has_parts_, true)) {
    parts_.back().end = batch_.samples.size();
    parts_.push_back({.begin = batch_.samples.size()});
  }
  parts_.back().sender = sender;
  return Charge(4 * sizeof(ImportedPart));  // With the copies that a server makes.
}

Result<> Importer::Add(const Sample& sample) {
  if (failure_) return status();
  if (sample.value.sum == 0 && sample.value.count == 0) return {};
  if (sample.value.sum < 0 && options_.is_push) {
    ++negative_values_;
    return {};
  }
  batch_.samples.push_back(sample);
  return Charge(sizeof sample);
}

Result<> Importer::Add(Sample sample, Decimal value, bool is_one_observation) {
  if (failure_) return status();
  int& scale = batch_.types[sample.type].scale;
  if (value.scale > scale) {
    const Int128 factor = PowerOfTen(value.scale - scale);
    for (Sample& earlier : batch_.samples) {
      if (earlier.type == sample.type) earlier.value = earlier.value.Times(factor);
    }
    scale = value.scale;
  }
  const Int128 sum = value.DigitsAt(scale);
  sample.value = is_one_observation ? Value::Ticks(sum, 1) : Value::Uncounted(sum);
  return Add(sample);
}

// Collapsers and our own export also write periods, nanoseconds and bytes where counts belong.
// Taking those for counts would promise a precision that is not there.
void Importer::TakeAsCounts(std::uint32_t type) {
  constexpr Int128 kImplausibleMin = 1'000'000;
  constexpr Int128 kImplausibleTotal = 1'000'000'000;
  if (failure_ || batch_.types[type].scale != 0) return;
  Int128 smallest = kImplausibleMin;
  Int128 total = 0;
  for (const Sample& sample : batch_.samples) {
    if (sample.type != type) continue;
    smallest = std::min(smallest, sample.value.sum);
    total += sample.value.sum;
  }
  if (smallest < 0 || smallest == kImplausibleMin || total >= kImplausibleTotal) return;
  for (Sample& sample : batch_.samples) {
    if (sample.type == type) sample.value = Value::Ticks(sample.value.sum, sample.value.sum);
  }
}

Result<> Importer::Charge(std::size_t bytes) {
  charged_bytes_ += bytes;
  CheckMemory();
  return status();
}

Result<> Importer::CheckDepth(std::size_t depth) {
  if (depth > options_.limits.stack_depth) {
    PassLimit("the depth of a stack", FormatCount(options_.limits.stack_depth));
  }
  return status();
}

Result<> Importer::CheckLabels(std::size_t count) {
  if (count > options_.limits.labels) {
    PassLimit("the labels of a sample", FormatCount(options_.limits.labels));
  }
  return status();
}

Result<> Importer::status() const {
  if (failure_) return Fail(*failure_);
  return {};
}

void Importer::CheckMemory() {
  const std::size_t limit = options_.limits.memory_bytes;
  if (charged_bytes_ + batch_.dictionary.MemoryBytes() <= limit) return;
  PassLimit("the memory for one profile", FormatBytes(static_cast<double>(limit)));
}

void Importer::PassLimit(std::string_view what, std::string_view limit) {
  if (failure_) return;
  failure_ =
      Error{ErrorCode::kTooLarge, fmt::format("it is past the limit of {} on {}", limit, what)};
  if (unit_ != nullptr) failure_ = failure_->While(fmt::format("{} {}", unit_, number_));
}

void Importer::PutDefaultFirst() {
  if (default_type_ == 0) return;
  std::swap(batch_.types[0], batch_.types[default_type_]);
  for (Sample& sample : batch_.samples) {
    if (sample.type == 0 || sample.type == default_type_) sample.type ^= default_type_;
  }
}

// Gives each part its range. `snapshots` gets the gauges' samples whose part has no duration.
void Importer::MeasureParts(std::vector<Sample*>& snapshots) {
  parts_.back().end = batch_.samples.size();
  for (ImportedPart& part : parts_) {
    const TimeRange stated = part.range;
    std::vector<Sample*> instants;
    for (Sample& sample : std::span(batch_.samples).subspan(part.begin, part.end - part.begin)) {
      part.range = part.range.Hull({sample.time, sample.time + sample.span});
      const bool gauge = batch_.types[sample.type].aggregation == Aggregation::kGauge;
      if (gauge && sample.span == 0ns) instants.push_back(&sample);
    }
    const Duration interval = stated.empty() ? SnapshotInterval(instants) : 0ns;
    part.range.to += interval;
    part.has_duration =
        !stated.empty() || interval > 0ns || (instants.empty() && !part.range.empty());
    if (part.has_duration) {
      HoldSnapshots(std::move(instants), stated.empty() ? part.range : stated);
    } else {
      snapshots.insert(snapshots.end(), instants.begin(), instants.end());
    }
    batch_.range = batch_.range.Hull(part.range);
  }
}

void Importer::PlaceInTime() {
  std::vector<Sample*> snapshots;
  MeasureParts(snapshots);
  TimeRange& range = batch_.range;
  if (range.to < range.from) range = {Time(), Time()};
  if (range.empty()) {
    for (Sample& sample : batch_.samples) sample.span = options_.span;
    range.to += options_.span;
  } else if (!options_.is_push) {  // A server knows more: each sender's earlier snapshots.
    range.to += SnapshotInterval(snapshots);
    HoldSnapshots(std::move(snapshots), range);
  }
  for (const Sample& sample : batch_.samples) range.to = std::max(range.to, sample.time + 1ns);
  range.to = std::max(range.to, range.from + 1ms);
  if (parts_.size() == 1) parts_.front().range = range;

  using enum ReadOptions::TimeIs;
  if (report_.has_own_time && options_.time_is != kStart) return;
  const Duration shift =
      options_.time - (options_.time_is == kEndIfUnknown ? range.to : range.from);
  for (Sample& sample : batch_.samples) sample.time += shift;
  range = {range.from + shift, range.to + shift};
  for (ImportedPart& part : parts_) {
    if (part.range.from > part.range.to) continue;
    part.range = {part.range.from + shift, part.range.to + shift};
  }
}

void Importer::ApplyLabels() {
  const Dictionary& dictionary = batch_.dictionary;
  const std::vector<LabelText> over = AsLabels(options_.labels);
  const std::vector<LabelText> ours = AsLabels(options_.own_labels);
  const LabelSetId under = AddLabels(AsLabels(options_.default_labels));
  if (over.empty() && ours.empty() && under == LabelSetId::kEmpty) return;
  std::vector<std::optional<LabelSetId>> applied(dictionary.label_set_count());
  std::vector<LabelText> texts;
  const auto apply = [&](LabelSetId& set) {
    std::optional<LabelSetId>& known = applied[Index(set)];
    if (!known) {
      texts.clear();
      for (const Label own : dictionary[set]) {
        texts.push_back({dictionary[own.name], dictionary[own.value]});
      }
      texts.insert(texts.end(), over.begin(), over.end());
      known = AddOwnLabels(ours, AddLabels(texts, under));
    }
    set = *known;
  };
  for (Sample& sample : batch_.samples) apply(sample.labels);
  for (ImportedPart& part : parts_) apply(part.sender);
}

Result<Imported> Importer::Finish(InputFormat format) && {
  unit_ = nullptr;
  ApplyLabels();
  RETURN_IF_ERROR(status());
  if (batch_.samples.empty() && report_.skipped.count != 0) {
    return Fail(ErrorCode::kBadData, "none of it can be read as {}; {}", FormatName(format),
                report_.skipped.first);
  }
  if (negative_values_ != 0) {
    report_.notes.push_back(
        fmt::format("left out {} negative values, as a collector sends after its target restarts",
                    FormatCount(negative_values_)));
  }
  PutDefaultFirst();
  PlaceInTime();
  report_.format = format;
  return Imported{std::move(batch_), std::move(report_), std::move(period_type_),
                  std::move(parts_)};
}

std::optional<Time> TimeOfDay(Int128 unix_nanos) {
  if (unix_nanos < (10 * kYear).count() || unix_nanos > (230 * kYear).count()) return std::nullopt;
  return TimeFromNanos(static_cast<std::int64_t>(unix_nanos));
}

Duration BoundedDuration(Int128 nanos) {
  return Duration(static_cast<std::int64_t>(std::clamp<Int128>(nanos, 0, (50 * kYear).count())));
}

std::uint32_t LineNumber(std::int64_t number) {
  return number > 0 && number <= INT32_MAX ? static_cast<std::uint32_t>(number) : 0;
}

}  // namespace pilotlight
