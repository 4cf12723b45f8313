#pragma once

// What the fuzzer does with each input, and the tests with each input that it found.

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"
#include "formats/read.h"

namespace pilotlight {

struct FuzzTarget {
  std::string_view name;
  std::optional<InputFormat> format;  // Unset for decompression and recognition by content.
};

inline constexpr auto kFuzzTargets = std::to_array<FuzzTarget>({
    {"any"},
    {"folded", InputFormat::kFolded},
    {"pprof", InputFormat::kPprof},
    {"perf_script", InputFormat::kPerfScript},
    {"perf_data", InputFormat::kPerfData},
    {"bpftrace", InputFormat::kBpftrace},
    {"bcc", InputFormat::kBcc},
    {"speedscope", InputFormat::kSpeedscope},
    {"cpuprofile", InputFormat::kCpuProfile},
    {"jfr", InputFormat::kJfr},
    {"otlp", InputFormat::kOtlp},
    {"otlp_json", InputFormat::kOtlpJson},
});

// Whether a batch keeps the promises of read.h and batch.h.
inline bool IsSound(const Batch& batch) {
  const Dictionary& dictionary = batch.dictionary;
  for (std::uint32_t i = 0; i < dictionary.string_count(); ++i) {
    if (!IsValidUtf8(dictionary[StringId{i}])) return false;
  }
  for (std::uint32_t i = 0; i < dictionary.frame_count(); ++i) {
    const Frame frame = dictionary[FrameId{i}];
    if (frame.kind == FrameKind::kKernel && frame.address != 0) return false;
  }
  return std::ranges::none_of(batch.types, &ProfileType::is_measure) &&
         std::ranges::all_of(batch.samples, [&](const Sample& sample) {
           return sample.type < batch.types.size() &&
                  Index(sample.stack) < dictionary.stack_count() &&
                  Index(sample.labels) < dictionary.label_set_count() &&
                  batch.range.Contains(sample.time) && sample.span >= 0ns;
         });
}

// False if the bytes were taken and gave a batch that is not sound.
inline bool Exercise(const FuzzTarget& target, std::string_view bytes) {
  ReadOptions options{.format = target.format,
                      .limits = ReadLimits::ForServer(),
                      .time = TimeFromNanos(1'800'000'000'000'000'000),
                      .ticks_as_cpu = bytes.size() % 2 == 0};
  options.limits.expanded_bytes = options.limits.memory_bytes = options.limits.frames = 16 << 20;
  options.symbol_worker = []() -> Result<SymbolWorker*> {
    return Fail("binaries are not read here");
  };
  // The same parser reads stacks without values.
  if (target.name == "folded" && bytes.size() % 4 == 0) options.format = InputFormat::kLines;
  // What follows the last "LABELS" is the part that Pyroscope's agent sends beside a recording.
  if (const std::size_t at = bytes.rfind("LABELS");
      target.name == "jfr" && at != std::string_view::npos) {
    options.jfr_labels = bytes.substr(at + 6);
    bytes = bytes.substr(0, at);
  }
  const auto imported = ImportProfile(bytes, options);
  return !imported || IsSound(imported->batch);
}

}  // namespace pilotlight
