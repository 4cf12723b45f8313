#include <unistd.h>

#include "cli/reading/added_symbols.h"
#include "cli/reading/disassembly.h"
#include "cli/reading/report_command.h"
#include "reports/annotate/report.h"
#include "reports/annotate/source_text.h"

namespace pilotlight {
namespace {

// Source code and binaries are read on the user's machine, wherever the samples are.
class AnnotateCommand final : public CommandOf<AnnotateReport> {
 public:
  AnnotateCommand()
      : CommandOf("pilotlight annotate profile.pilot ParseHeaders --source-root ~/src/proxy") {}

  void Declare(Flags& flags) override {
    ReportCommand::Declare(flags);
    flags.Add("--source-root", "DIR", "Where the source is, if not where it was compiled",
              source_root_);
  }

  Result<int> Run() override {
    // A single argument is the function, in the default source.
    if (parameters_.Get("function").empty()) {
      const std::string function = std::exchange(source_, kDefaultSource);
      parameters_.Set("function", function);
      if (function == source_ || access(source_.c_str(), F_OK) != 0) {
        return Fail(ErrorCode::kUsage, "name the function: pilotlight annotate SOURCE FUNCTION");
      }
    }
    RETURN_IF_ERROR(RunOn(source_));
    servers_json_.reset();
    Annotation& annotation = report().result();
    RETURN_IF_ERROR(source_root_.empty() ? AddLocalSourceText(annotation)
                                         : AddSourceText(annotation, source_root_));
    AddDisassembly(annotation, AddedSymbolDirectories(source_));
    return Print();
  }

 private:
  std::string source_root_;
};

const Registration<AnnotateCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
