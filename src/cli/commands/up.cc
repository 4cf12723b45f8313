#include "cli/capturing/capture_flags.h"
#include "cli/capturing/cluster_flags.h"
#include "cli/capturing/scrape_flags.h"
#include "cli/command.h"
#include "cli/serving/server_flags.h"
#include "cli/serving/store_flags.h"
#include "daemon/serve.h"

namespace pilotlight {
namespace {

class UpCommand final : public Command {
 public:
  About about() const override {
    return {Group::kCapture, "up", "Profile, store and serve, in one command",
            "sudo pilotlight up --retention 30d", /*is_service=*/true};
  }

  void Declare(Flags& flags) override {
    target_.Declare(flags);
    capture_.Declare(flags);
    cluster_.Declare(flags);
    DeclareScrapeFlags(flags, scraping_);
    store_.Declare(flags);
    server_.Declare(flags);
    server_.DeclareTeams(flags);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const Target target, target_.Resolve());
    ASSIGN_OR_RETURN(const FrontendOptions frontend, server_.Load());
    ASSIGN_OR_RETURN(const auto cluster, cluster_.Resolve());
    RETURN_IF_ERROR(RunUp({.capture = capture_.Resolve(target),
                           .serve = {frontend, [this] { return store_.Open(); }},
                           .scraping = scraping_,
                           .data_directory = store_.data,
                           .cluster = cluster}));
    return kExitOk;
  }

 private:
  TargetFlags target_;
  CaptureFlags capture_{CaptureFlags::Use::kAlwaysOn};
  ClusterFlags cluster_;
  Scraping scraping_;
  StoreFlags store_;
  ServerFlags server_;
};

const Registration<UpCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
