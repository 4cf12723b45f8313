#pragma once

#include "analysis/thread_lanes.h"
#include "reports/report.h"

namespace pilotlight {

class ThreadsReport final : public ReportOf<ThreadLanes> {
 public:
  About about() const override {
    return {"threads",
            "Divide each thread's time, step by step. `type`, `focus` and `ignore` do not apply"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  void DeclareOptions(Flags& flags) override;
  Result<ThreadLanes> Compute(const Input& input, ReportContext& context) override;

  Duration step_{};
  std::size_t limit_ = 20;
};

}  // namespace pilotlight
