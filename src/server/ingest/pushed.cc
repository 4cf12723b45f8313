#include "server/ingest/pushed.h"

#include <array>
#include <atomic>

#include "base/log.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

// How long a snapshot holds if its sender does not say. Without a length, those of different
// processes would be averaged and not added.
constexpr Duration kUnstatedSpan = 10s;

struct Synonym {
  std::string_view theirs;
  std::string_view ours;
};
constexpr auto kSynonyms = std::to_array<Synonym>({
    {"service_git_ref", labels::kRevision},
    {"service.version", labels::kVersion},
    {"service_version", labels::kVersion},
    {"host.name", labels::kHost},
    {"hostname", labels::kHost},
});

LabelSetId WithOwnLabels(Dictionary& dictionary, LabelSetId set) {
  for (const auto [theirs, ours] : kSynonyms) {
    const std::string_view value = dictionary.LabelValue(set, theirs);
    if (value.empty() || !dictionary.LabelValue(set, ours).empty()) continue;
    set = dictionary.AddLabels({{ours, value}}, set);
  }
  return set;
}

}  // namespace

ReadOptions PushOptions(const ReadLimits& limits, const LabelMap& labels) {
  ReadOptions options{.limits = limits,
                      .time_is = ReadOptions::TimeIs::kStartIfUnknown,
                      .span = kUnstatedSpan,
                      .labels = {{std::string(labels::kSource), "push"}},
                      .ticks_as_cpu = true};
  for (const auto& [name, value] : labels) {
    if (!name.starts_with("__") && !value.empty()) options.labels.emplace(name, value);
  }
  options.default_labels.emplace(labels::kService, "unknown_service");
  return options;
}

void AddOwnLabels(Batch& batch) {
  std::vector<LabelSetId> changed(batch.dictionary.label_set_count());
  for (Sample& sample : batch.samples) {
    LabelSetId& known = changed[Index(sample.labels)];
    if (known == LabelSetId::kEmpty) known = WithOwnLabels(batch.dictionary, sample.labels);
    sample.labels = known;
  }
}

void DropType(Batch& batch, std::uint32_t type) {
  batch.types.erase(batch.types.begin() + type);
  std::erase_if(batch.samples, [type](const Sample& sample) { return sample.type == type; });
  for (Sample& sample : batch.samples) {
    if (sample.type > type) --sample.type;
  }
}

Result<> AppendBatch(Batch& whole, Batch part, const ReadLimits& limits) {
  if (whole.types.empty()) {
    whole = std::move(part);
    return {};
  }
  std::vector<std::uint32_t> types;
  for (const ProfileType& type : part.types) {
    types.push_back(whole.AddType(type));
    if (whole.types[types.back()] == type) continue;
    return Fail(ErrorCode::kBadData, "type '{}' comes in two units; send them apart", type.name);
  }
  whole.range = whole.range.Hull(part.range);
  Translator translate(part.dictionary, whole.dictionary);
  for (const Sample& sample : part.samples) {
    whole.samples.push_back({sample.time, sample.span, types[sample.type], translate(sample.stack),
                             translate(sample.labels), sample.value});
  }
  if (whole.types.size() > limits.types) {
    return Fail(ErrorCode::kTooLarge, "the push is past the limit of {} profile types",
                limits.types);
  }
  if (whole.dictionary.MemoryBytes() + whole.samples.size() * sizeof(Sample) >
      limits.memory_bytes) {
    return Fail(ErrorCode::kTooLarge,
                "the push is past the limit of {} in memory; send less at once",
                FormatBytes(limits.memory_bytes));
  }
  return {};
}

std::string TellWarnings(const ReadReport& report, std::string_view sender) {
  static std::atomic<Time> last_logged;
  std::string line = JoinText(report.Warnings(), "; ");
  const bool faulty = report.skipped.count + report.repaired.count > 0;
  if (faulty && Now() - last_logged.load() > 1min) {
    last_logged = Now();
    LogWarning("in a profile from {}: {}", sender, line);
  }
  return line;
}

}  // namespace pilotlight
