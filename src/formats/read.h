#pragma once

// Other tools' profiles in: bytes to a Batch, with an account of what could not be taken as it was.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/batch.h"

namespace pilotlight {

class SymbolWorker;

enum class InputFormat {
  kFolded,
  kLines,  // Folded text without values: each line counts once. Never known by content.
  kPprof,
  kPerfScript,
  kPerfData,
  kBpftrace,
  kBcc,
  kSpeedscope,
  kCpuProfile,
  kJfr,
  kOtlp,
  kOtlpJson,
};

// Past one of these, reading stops at once with a kTooLarge error that names it.
struct ReadLimits {
  std::size_t expanded_bytes = std::size_t{16} << 30;  // After decompression.
  std::size_t memory_bytes = std::size_t{16} << 30;    // Of the Batch and the reader's tables.
  std::size_t stack_depth = 1'000'000;                 // Inlined functions count too.
  std::size_t frames = 100'000'000'000;                // Of all stacks together.
  std::size_t labels = 1'000;                          // On one sample.
  std::size_t label_bytes = 1 << 20;                   // Of one name or value.
  std::size_t types = 1'000;

  // For bytes from the network. The defaults above are for the user's own files.
  static constexpr ReadLimits ForServer() {
    return {.expanded_bytes = 256 << 20,
            .memory_bytes = 512 << 20,
            .stack_depth = 65'536,
            .frames = 250'000'000,
            .labels = 256,
            .label_bytes = 16 << 10,
            .types = 64};
  }
};

struct ReadOptions {
  enum class TimeIs {
    kEndIfUnknown,    // Data that tells no time of day ends at `time`.
    kStartIfUnknown,  // Such data starts at `time`.
    kStart,           // All data is moved to start at `time`.
  };

  std::optional<InputFormat> format;  // Known by content if not given.
  ReadLimits limits;

  Time time = Now();
  TimeIs time_is = TimeIs::kEndIfUnknown;
  Duration span{};  // How long the data stands for, if it does not tell.

  std::map<std::string, std::string> labels;          // Replace a sample's own.
  std::map<std::string, std::string> default_labels;  // Yield to a sample's own.
  // Ours. Another value under such a name is kept as `exported_NAME`, as Prometheus does.
  std::map<std::string, std::string> own_labels;

  // Where the data counts ticks of a CPU clock, gives them as our `cpu`, in nanoseconds, and not as
  // `samples`; `cpu` and `wall` in other units become nanoseconds. For pprof, OTLP and JFR.
  bool ticks_as_cpu = false;
  // The sender keeps no copy, so all that is left out is reported. Negative values are among that:
  // they come from a collector that subtracts totals across a restart.
  bool is_push = false;
  // The length of a tick in a JFR recording that does not state it.
  Duration jfr_tick = 10ms;
  // The `labels` part of a JFR upload from Pyroscope's Java agent, gzipped or not.
  std::string_view jfr_labels;

  // perf.data holds addresses, which are named from the binaries on this machine. This is called
  // when the first is needed. Without it such a file is refused, so a server leaves it unset.
  std::function<Result<SymbolWorker*>()> symbol_worker;
};

struct ReadReport {
  struct Tally {
    std::uint64_t count = 0;
    std::string first;  // Where and why: "line 3: it does not end in a value".
  };

  InputFormat format{};
  Tally skipped;   // Records that were left out.
  Tally repaired;  // Faults in records that were kept.
  std::vector<std::string> notes;
  bool has_own_time = false;

  // What the user must be told, a line each. Empty for a clean file.
  std::vector<std::string> Warnings() const;
};

// One of the profiles in a file. Only OTLP holds several.
struct ImportedPart {
  std::size_t begin = 0;  // Its samples, in the batch.
  std::size_t end = 0;
  TimeRange range = TimeRange::None();
  bool has_duration = false;
  LabelSetId sender{};  // The labels of the whole profile.
};

struct Imported {
  // Types keep the file's names, its default first. All text is valid UTF-8. The id is not set.
  Batch batch;
  ReadReport report;
  ProfileType period_type;  // What the sampler's period is measured in, if a pprof file says.
  std::vector<ImportedPart> parts;
};

// Reads a whole file, which may be compressed with gzip or zstd. A bad record is skipped or
// repaired and reported; a truncated, ambiguous or unknown file is a kBadData error. Thread-safe.
Result<Imported> ImportProfile(std::string_view bytes, const ReadOptions& options = {});

std::string_view FormatName(InputFormat format);  // "perf script"

}  // namespace pilotlight
