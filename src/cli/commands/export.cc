#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/log.h"
#include "base/safe_path.h"
#include "base/text.h"
#include "cli/reading/reading_flags.h"
#include "cli/terminal/progress.h"
#include "formats/write.h"
#include "server/api/html_report.h"

namespace pilotlight {
namespace {

constexpr std::string_view kStandardOutput = "-";

std::string FormatNames(std::string_view separator = ", ") {
  return JoinText(AllOutputFormats().Names(), separator);
}

bool IsSameFile(const std::string& one, const std::string& other) {
  struct stat first{};
  struct stat second{};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

class ExportCommand final : public Command {
 public:
  About about() const override {
    return {Group::kRead, "export", "Write a profile for another tool, or as a flame graph",
            "pilotlight export profile.pilot -o cpu.pb.gz"};
  }

  void Declare(Flags& flags) override {
    reading_.DeclareSource(flags);
    flags.Add("-o,--output", "FILE", "Where to write; - is standard output", output_).required =
        true;
    flags
        .Add("--format", "FORMAT", FormatNames() + "; by the file's extension if not given",
             format_name_)
        .words = FormatNames(" ");
    reading_.DeclareSelection(flags);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const OutputFormat* format, ChooseFormat());
    RETURN_IF_ERROR(CheckOutput(*format));
    ASSIGN_OR_RETURN(const Reading reading, reading_.Open());
    ASSIGN_OR_RETURN(const Exported exported,
                     Export(*reading.source, reading.selection, *format,
                            {.title = Title(reading.selection.query.selector)}));
    EndProgress();
    const Result<> written = output_ == kStandardOutput ? WriteAll(STDOUT_FILENO, exported.bytes)
                                                        : SaveSafely(output_, exported.bytes);
    if (!written)
      return Fail(written.error().While(output_).Advise("choose another place with -o"));
    for (const std::string& note : exported.notes) LogWarning("{}", note);
    return kExitOk;
  }

 private:
  Result<const OutputFormat*> ChooseFormat() const {
    const OutputFormats& formats = AllOutputFormats();
    if (!format_name_.empty()) return formats.Named(format_name_);
    if (output_ == kStandardOutput) return formats.Named("folded");
    if (const OutputFormat* by_ending = formats.OfPath(output_)) return by_ending;
    return Fail(ErrorCode::kUsage, "the name {} does not tell the format; give --format: {}",
                output_, FormatNames());
  }

  Result<> CheckOutput(const OutputFormat& format) const {
    if (IsSameFile(output_, reading_.source)) {
      return Fail(ErrorCode::kUsage, "{} is the source itself; choose another name with -o",
                  output_);
    }
    if (output_ == kStandardOutput && format.media_type == "application/octet-stream" &&
        isatty(STDOUT_FILENO) != 0) {
      return Fail(ErrorCode::kUsage, "{} is binary; pipe it, or name a file with -o", format.name);
    }
    return {};
  }

  // A URL may hold a password, and an export is made to be passed on.
  std::string Title(const Selector& selector) const {
    const std::string_view name = BaseName(reading_.source);
    const std::string source(name.substr(name.rfind('@') + 1));
    return selector.matchers.empty() ? source : source + " " + selector.ToString();
  }

  ReadingFlags reading_;
  std::string output_;
  std::string format_name_;
};

const Registration<ExportCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
