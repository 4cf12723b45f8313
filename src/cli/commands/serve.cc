#include "daemon/serve.h"
#include "cli/command.h"
#include "cli/serving/server_flags.h"
#include "cli/serving/store_flags.h"

namespace pilotlight {
namespace {

class ServeCommand final : public Command {
 public:
  About about() const override {
    return {Group::kServe, "serve", "Store what agents and SDKs send, and serve it",
            "pilotlight serve --listen 0.0.0.0:4040 --token-file /etc/pilotlight/token",
            /*is_service=*/true};
  }

  void Declare(Flags& flags) override {
    store_.Declare(flags);
    server_.Declare(flags);
    server_.DeclareTeams(flags);
    flags.AddSwitch("--multi-tenant", "Keep what is sent under each X-Scope-OrgID apart",
                    server_.multi_tenant);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const FrontendOptions frontend, server_.Load());
    RETURN_IF_ERROR(RunServe({frontend, [this] { return store_.Open(); }}));
    return kExitOk;
  }

 private:
  StoreFlags store_;
  ServerFlags server_;
};

const Registration<ServeCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
