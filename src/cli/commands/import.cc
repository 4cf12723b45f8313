#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/credentials.h"
#include "cli/label_flag.h"
#include "cli/reading/open_source.h"
#include "profile/batch_codec.h"
#include "query/querier.h"
#include "store/sqlite/recording.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

Result<Time> ParseStart(std::string_view text) {
  ASSIGN_OR_RETURN(const TimeSpec spec, TimeSpec::Parse(text));
  if (spec.anchor == TimeSpec::Anchor::kDataStart) {
    return Fail(ErrorCode::kUsage,
                "'{}' has nothing to count from; write it like 15m, or as RFC 3339", text);
  }
  return spec.Resolve(Now(), {});
}

struct Contents {
  std::string_view format;
  std::vector<Batch> batches;
};

class ImportCommand final : public Command {
 public:
  About about() const override {
    return {Group::kManage, "import", "Add recordings and other tools' profiles to the history",
            "pilotlight import cpu.pb.gz --into http://localhost:4040 --label service_name=api"};
  }

  void Declare(Flags& flags) override {
    flags.Add("FILE", "", "Profiles in any importable format; - is standard input", files_)
        .required = true;
    flags.Add("--into", "STORE_OR_URL", "A store directory, a server's URL, or a recording", into_)
        .required = true;
    flags.AddParsed("--at", "TIME",
                    "When they start: 15m (ago), RFC 3339 or Unix seconds; by default their own "
                    "time, else they end now",
                    start_, ParseStart);
    DeclareLabelFlag(flags, {}, [this](const std::string& name, std::string value) {
      labels_[name] = std::move(value);
    });
    DeclareClientFlags(flags);
  }

  // A file that is refused does not hold up the others.
  Result<int> Run() override {
    std::shared_ptr<Sink> sink;
    int status = kExitOk;
    for (int number = 1; const std::string& path : files_) {
      ShowProgress(fmt::format("importing {} of {}: {}", number++, files_.size(), path));
      auto imported = Read(path);
      // Only now, so that a mistyped file leaves no empty store behind.
      if (imported && !sink) {
        ASSIGN_OR_RETURN(sink, OpenSink(into_));
      }
      const Result<> done = imported ? Write(path, *imported, *sink) : Fail(imported.error());
      if (done) continue;
      if (imported && done.error().code == ErrorCode::kUnavailable) return Fail(done.error());
      LogError("{}", done.error().message);
      status = kExitFailure;
    }
    return status;
  }

 private:
  ReadOptions Options() const {
    return {.time = start_.value_or(Now()),
            .time_is = start_ ? ReadOptions::TimeIs::kStart : ReadOptions::TimeIs::kEndIfUnknown,
            .labels = labels_};
  }

  Result<Contents> Read(const std::string& path) const {
    if (IsRecording(path)) return ReadRecording(path);
    ASSIGN_OR_RETURN(Imported imported, ImportFile(path, Options()));
    Contents contents{FormatName(imported.report.format)};
    contents.batches.push_back(std::move(imported.batch));
    return contents;
  }

  // A batch for each type. The samples stay captured ones, so that `check` can vouch for them.
  Result<Contents> ReadRecording(const std::string& path) const {
    constexpr std::size_t kMaxSamples = 20'000'000;
    ASSIGN_OR_RETURN(const auto source, OpenRecording(path));
    Contents contents{"a recording"};
    ASSIGN_OR_RETURN(contents.batches, ReadStoredBatches(*source, kMaxSamples));
    if (contents.batches.empty())
      return Fail(ErrorCode::kBadData, "{} is an empty recording", path);
    const Duration shift =
        start_ ? *start_ - contents.batches.front().range.from : Duration::zero();
    std::vector<LabelText> labels;
    labels.reserve(labels_.size());
    for (const auto& [name, value] : labels_) labels.push_back({name, value});
    for (Batch& batch : contents.batches) {
      batch.range = {batch.range.from + shift, batch.range.to + shift};
      for (Sample& sample : batch.samples) {
        sample.time += shift;
        sample.labels = batch.dictionary.AddLabels(labels, sample.labels);
      }
    }
    return contents;
  }

  static Result<> Write(const std::string& path, Contents& contents, Sink& sink) {
    std::vector<std::string> types;
    for (Batch& batch : contents.batches) {
      // The same samples at the same time count once, so an import can safely be run again.
      batch.id = Hash128::Of(EncodeBatch(batch));
      if (const Result<> written = sink.Write(batch); !written) {
        return Fail(written.error().While(fmt::format("cannot import {}", path)));
      }
      for (const ProfileType& type : batch.types) {
        if (!type.is_measure()) types.push_back(type.name);
      }
    }
    LogInfo("imported {} as {} at {}, with the types: {}", path, contents.format,
            FormatRfc3339(FloorTime(contents.batches.front().range.from, 1s)),
            JoinText(types, ", "));
    return {};
  }

  std::vector<std::string> files_;
  std::string into_;
  std::optional<Time> start_;
  std::map<std::string, std::string> labels_;
};

const Registration<ImportCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
