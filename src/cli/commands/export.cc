#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/safe_path.h"
#include "base/text.h"
#include "cli/reading/report_command.h"
#include "reports/export/report.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

constexpr std::string_view kStandardOutput = "-";

bool IsSameFile(const std::string& one, const std::string& other) {
  struct stat first{};
  struct stat second{};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

class ExportCommand final : public CommandOf<ExportReport> {
 public:
  ExportCommand() : CommandOf("pilotlight export profile.pilot -o cpu.pb.gz") {}

  void Declare(Flags& flags) override {
    DeclareSource(flags);
    flags.Add("-o,--output", "FILE", "Where to write; - is standard output", output_).required =
        true;
    DeclareOptions(flags);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const OutputFormat* format, ChooseFormat());
    RETURN_IF_ERROR(CheckOutput(*format));
    parameters_.Set("format", std::string(format->name));
    // A URL may hold a password, and an export is made to be passed on.
    const std::string_view name = BaseName(source_);
    parameters_.Set("title", std::string(name.substr(name.rfind('@') + 1)));
    RETURN_IF_ERROR(RunOn(source_));
    const Exported& exported = report().result();
    EndProgress();
    const Result<> written = output_ == kStandardOutput ? WriteAll(STDOUT_FILENO, exported.bytes)
                                                        : SaveSafely(output_, exported.bytes);
    if (!written)
      return Fail(written.error().While(output_).Advise("choose another place with -o"));
    for (const std::string& note : exported.notes) LogWarning("{}", note);
    return kExitOk;
  }

 private:
  Result<const OutputFormat*> ChooseFormat() {
    const OutputFormats& formats = ExportFormats();
    if (report().format() != nullptr) return report().format();
    if (output_ == kStandardOutput) return formats.Named("folded");
    if (const OutputFormat* by_ending = formats.OfPath(output_)) return by_ending;
    return Fail(ErrorCode::kUsage, "the name {} does not tell the format; give --format: {}",
                output_, JoinText(formats.Names(), ", "));
  }

  Result<> CheckOutput(const OutputFormat& format) const {
    if (IsSameFile(output_, source_)) {
      return Fail(ErrorCode::kUsage, "{} is the source itself; choose another name with -o",
                  output_);
    }
    if (output_ == kStandardOutput && format.media_type == "application/octet-stream" &&
        isatty(STDOUT_FILENO) != 0) {
      return Fail(ErrorCode::kUsage, "{} is binary; pipe it, or name a file with -o", format.name);
    }
    return {};
  }

  std::string output_;
};

const Registration<ExportCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
