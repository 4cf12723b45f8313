#include "base/text.h"
#include "cli/command.h"
#include "cli/credentials.h"
#include "cli/reading/open_source.h"
#include "cli/serving/server_flags.h"
#include "profile/memory_store.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

// Holds no more of a path than its end.
std::string TitleOf(std::string_view location) {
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
    std::shared_ptr<Source> source = std::make_shared<MemoryStore>();
    std::optional<net::Client> upstream;
    if (net::Url::LooksLikeUrl(source_)) {
      ASSIGN_OR_RETURN(upstream, ConnectToServer(source_));
    } else {
      // Before signals are held back, so that Ctrl-C still ends a long read.
      ShowProgress("reading the samples");
      ASSIGN_OR_RETURN(source, OpenSource(source_));
      EndProgress();
    }
    RETURN_IF_ERROR(frontend.RunUntilStopped({.source = *source,
                                              .metrics = metrics,
                                              .title = TitleOf(source_),
                                              .upstream = upstream ? &*upstream : nullptr}));
    return kExitOk;
  }

 private:
  std::string source_ = "profile.pilot";
  ServerFlags server_;
};

const Registration<ViewCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
