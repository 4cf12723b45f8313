#include "base/text.h"
#include "cli/command.h"
#include "cli/reading/open_source.h"
#include "cli/serving/server_flags.h"
#include "cli/terminal/progress.h"
#include "net/url.h"

namespace pilotlight {
namespace {

// Holds no password, and no more of a path than its end.
std::string TitleOf(std::string_view location) {
  if (const auto url = net::Url::Parse(location)) return url->ToString();
  if (location == "-") return "standard input";
  while (location.size() > 1 && location.ends_with('/')) location.remove_suffix(1);
  return std::string(BaseName(location));
}

class ViewCommand final : public Command {
 public:
  About about() const override {
    return {Group::kServe, "view", "Show a recording, a store or a profile in the browser",
            "pilotlight view profile.pilot"};
  }

  void Declare(Flags& flags) override {
    flags.Add("SOURCE", "", "A recording, store, URL or profile (default: profile.pilot)", source_);
    server_.Declare(flags);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const FrontendOptions options, server_.Load());
    Metrics metrics;
    Frontend frontend;
    RETURN_IF_ERROR(frontend.Bind(options));
    // Before signals are held back, so that Ctrl-C still ends a long read.
    ShowProgress("reading the samples");
    ASSIGN_OR_RETURN(const std::shared_ptr<Source> source, OpenSource(source_));
    EndProgress();
    RETURN_IF_ERROR(frontend.RunUntilStopped(
        {.source = *source, .metrics = metrics, .title = TitleOf(source_), .health = [] {
           return Result<>();
         }}));
    return kExitOk;
  }

 private:
  std::string source_ = "profile.pilot";
  ServerFlags server_;
};

const Registration<ViewCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
