#pragma once

#include "analysis/own/code_shares.h"
#include "profile/service_id.h"
#include "reports/report.h"

namespace pilotlight {

struct Code {
  CodeShares all;
  std::vector<std::pair<ServiceId, CodeShares>> services;
  std::vector<std::string> notes;
};

class CodeReport final : public ReportOf<Code> {
 public:
  About about() const override {
    return {"code", "Give the language, and the shares of own code and of garbage collection"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  void DeclareOptions(Flags& flags) override;
  Result<Code> Compute(const Input& input, ReportContext& context) override;

  bool by_service_ = false;
};

}  // namespace pilotlight
