#include "server/ingest/push.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "profile/labels.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxWarnings = 5;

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

// Adds the labels that captured samples have, where the push has them under other names.
void AddSynonyms(Imported& imported) {
  Dictionary& dictionary = imported.batch.dictionary;
  std::vector<LabelSetId> changed(dictionary.label_set_count());
  const auto complete = [&](LabelSetId& set) {
    LabelSetId& known = changed[Index(set)];
    if (known == LabelSetId::kEmpty) {
      known = set;
      for (const auto [theirs, ours] : kSynonyms) {
        const std::string_view value = dictionary.LabelValue(known, theirs);
        if (value.empty() || !dictionary.LabelValue(known, ours).empty()) continue;
        known = dictionary.AddLabels({{ours, value}}, known);
      }
    }
    set = known;
  };
  for (Sample& sample : imported.batch.samples) complete(sample.labels);
  for (ImportedPart& part : imported.parts) complete(part.sender);
}

Result<> CheckSameUnits(const Batch& whole, const Batch& added) {
  for (const ProfileType& type : added.types) {
    const auto known = std::ranges::find(whole.types, type.name, &ProfileType::name);
    if (known == whole.types.end() || *known == type) continue;
    return Fail(ErrorCode::kBadData, "type '{}' comes in two units; send them apart", type.name);
  }
  return {};
}

// Afterwards the parts of `added` refer to `whole`.
void Append(Batch& whole, Imported& added) {
  if (whole.types.empty()) {
    whole = std::move(added.batch);
    return;
  }
  std::vector<std::uint32_t> types;
  types.reserve(added.batch.types.size());
  for (const ProfileType& type : added.batch.types) types.push_back(whole.AddType(type));
  Translator translate(added.batch.dictionary, whole.dictionary);
  for (ImportedPart& part : added.parts) {
    part.begin += whole.samples.size();
    part.end += whole.samples.size();
    part.sender = translate(part.sender);
  }
  for (const Sample& sample : added.batch.samples) {
    whole.samples.push_back({sample.time, sample.span, types[sample.type], translate(sample.stack),
                             translate(sample.labels), sample.value});
  }
}

}  // namespace

ReadOptions PushOptions(const ReadLimits& limits, const LabelMap& labels) {
  ReadOptions options{.limits = limits,
                      .time_is = ReadOptions::TimeIs::kStartIfUnknown,
                      .span = kDefaultSpan,
                      .own_labels = {{std::string(labels::kSource), "push"}},
                      .ticks_as_cpu = true,
                      .is_push = true};
  for (const auto& [name, value] : labels) {
    if (!name.starts_with("__") && !value.empty()) options.labels.emplace(name, value);
  }
  options.default_labels.emplace(labels::kService, "unknown_service");
  return options;
}

Result<> Push::Add(Imported imported, Hash128 content, bool is_unique, const ReadLimits& limits) {
  for (std::string& warning : imported.report.Warnings()) {
    if (warnings.size() == kMaxWarnings || std::ranges::count(warnings, warning) != 0) continue;
    warnings.push_back(std::move(warning));
  }
  if (imported.batch.types.empty()) return {};
  if (const Result<> fits = CheckSameUnits(batch, imported.batch); !fits) {
    AddUnreadable(fits.error());
    return {};
  }
  AddSynonyms(imported);
  Append(batch, imported);
  for (const ImportedPart& part : imported.parts) {
    parts.push_back({part, ++profiles, content, is_unique});
    ++content.low;
  }
  if (batch.types.size() > limits.types) {
    return Fail(ErrorCode::kTooLarge, "the push is past the limit of {} profile types",
                limits.types);
  }
  if (batch.dictionary.MemoryBytes() + batch.samples.size() * sizeof(Sample) >
      limits.memory_bytes) {
    return Fail(ErrorCode::kTooLarge,
                "the push is past the limit of {} in memory; send less at once",
                FormatBytes(limits.memory_bytes));
  }
  return {};
}

void Push::Reject(std::size_t number, const Error& cause) {
  if (rejected++ != 0) return;
  first_rejection = profiles > 1 ? cause.While(fmt::format("profile {}", number)) : cause;
}

}  // namespace pilotlight
