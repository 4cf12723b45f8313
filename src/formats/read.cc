#include "formats/read.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/compression.h"
#include "formats/importer.h"
#include "formats/jfr/jfr.h"
#include "formats/json/cpu_profile.h"
#include "formats/json/json.h"
#include "formats/json/speedscope.h"
#include "formats/otlp/otlp.h"
#include "formats/perf/data/perf_data.h"
#include "formats/perf/script.h"
#include "formats/pprof/pprof.h"
#include "formats/text/bpf_stacks.h"
#include "formats/text/folded.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

struct Reader {
  InputFormat format;
  std::string_view name;
  bool is_text;
  bool (*recognises)(std::string_view content);
  Result<> (*read)(std::string_view content, Importer& importer);
};

// In the order in which they are tried: the more a format's start tells, the earlier.
constexpr auto kReaders = std::to_array<Reader>({
    {InputFormat::kPerfData, "perf.data", false, IsPerfData, ReadPerfData},
    {InputFormat::kJfr, "JFR", false, IsJfr, ReadJfr},
    {InputFormat::kOtlp, "OTLP", false, IsOtlp, ReadOtlp},
    {InputFormat::kPprof, "pprof", false, IsPprof, ReadPprof},
    {InputFormat::kOtlpJson, "OTLP JSON", true, IsOtlpJson, ReadOtlpJson},
    {InputFormat::kSpeedscope, "speedscope", true, IsSpeedscope, ReadSpeedscope},
    {InputFormat::kCpuProfile, "V8 .cpuprofile", true, IsCpuProfile, ReadCpuProfile},
    {InputFormat::kBcc, "bcc stacks", true, HasBccHeading, ReadBcc},
    {InputFormat::kPerfScript, "perf script", true, IsPerfScript, ReadPerfScript},
    {InputFormat::kBpftrace, "bpftrace stacks", true, IsBpftrace, ReadBpftrace},
    {InputFormat::kBcc, "bcc stacks", true, IsBcc, ReadBcc},
    {InputFormat::kFolded, "folded stacks", true, IsFolded, ReadFolded},
    {InputFormat::kLines, "stack lines", true, nullptr, ReadStackLines},
});

const Reader* Recognise(std::string_view content, bool is_text) {
  const auto* found = std::ranges::find_if(kReaders, [&](const Reader& reader) {
    return reader.is_text == is_text && reader.recognises != nullptr && reader.recognises(content);
  });
  return found == kReaders.end() ? nullptr : found;
}

std::unexpected<Error> Unrecognised(std::string_view content, const ReadOptions& options) {
  if (Trim(content).empty()) {
    return Fail(ErrorCode::kBadData, "it is empty; check the command that wrote it");
  }
  if (LooksLikeJson(content)) {
    Importer unused(options);
    RETURN_IF_ERROR(JsonDocument::Parse(content, unused));
  }
  if (IsLog(content)) {
    return Fail(ErrorCode::kBadData,
                "its lines end in numbers, but it reads like a log, not a profile; if they are "
                "folded stacks, add the first line '{}'",
                Trim(kOneColumnComment));
  }
  return Fail(
      ErrorCode::kBadData,
      "it is not a profile in a known format; give a recording, pprof, folded stacks, perf "
      "script text, perf.data, bpftrace or bcc stacks, speedscope, .cpuprofile, JFR or OTLP");
}

}  // namespace

Result<Imported> ImportProfile(std::string_view bytes, const ReadOptions& options) {
  // Twice, since a pprof file is gzipped already and people compress it again.
  std::string expanded;
  for (int layer = 0; layer < 2 && IsCompressed(bytes); ++layer) {
    ASSIGN_OR_RETURN(expanded, Expand(bytes, options.limits.expanded_bytes));
    bytes = expanded;
  }

  const Reader* reader = options.format
                             ? std::ranges::find(kReaders, *options.format, &Reader::format)
                             : Recognise(bytes, /*is_text=*/false);
  std::string decoded;
  if (reader == nullptr || reader->is_text) bytes = DecodeText(bytes, decoded);
  if (reader == nullptr) reader = Recognise(bytes, /*is_text=*/true);
  if (reader == nullptr) return Unrecognised(bytes, options);

  Importer importer(options);
  RETURN_IF_ERROR(reader->read(bytes, importer));
  return std::move(importer).Finish(reader->format);
}

std::string_view FormatName(InputFormat format) {
  return std::ranges::find(kReaders, format, &Reader::format)->name;
}

std::vector<std::string> ReadReport::Warnings() const {
  std::vector<std::string> warnings;
  const auto tell = [&](const Tally& tally, std::string_view verb, std::string_view noun) {
    if (tally.count == 0) return;
    warnings.push_back(tally.count == 1 ? fmt::format("{} 1 {}, at {}", verb, noun, tally.first)
                                        : fmt::format("{} {} {}s, the first at {}", verb,
                                                      FormatCount(tally.count), noun, tally.first));
  };
  tell(skipped, "skipped", "record");
  tell(repaired, "repaired", "fault");
  warnings.insert(warnings.end(), notes.begin(), notes.end());
  return warnings;
}

}  // namespace pilotlight
