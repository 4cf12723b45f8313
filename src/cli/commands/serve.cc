#include "cli/command.h"
#include "cli/serving/serving.h"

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
    serving_.DeclareStoreFlags(flags);
    serving_.DeclareServerFlags(flags);
  }

  Result<int> Run() override {
    StopSignals signals;
    RETURN_IF_ERROR(serving_.Bind());
    RETURN_IF_ERROR(serving_.OpenStore());
    serving_.Start();
    signals.Wait();
    serving_.Stop();
    return kExitOk;
  }

 private:
  Serving serving_;
};

const Registration<ServeCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
