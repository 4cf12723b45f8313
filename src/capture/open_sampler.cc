#include "capture/open_sampler.h"

#include "capture/sampling/bpf/bpf_sampler.h"
#include "capture/sampling/perf/perf_sampler.h"
#include "profile/memory_types.h"

namespace pilotlight {

Result<OpenedSampler> OpenSampler(const CaptureOptions& options) {
  ASSIGN_OR_RETURN(TypePlan plan, TypePlan::For(options));
  const PerfRights rights = ProbePerfRights();
  OpenedSampler opened{.scope = PerfStream::ScopeFor(rights)};

  Error without_bpf{ErrorCode::kDenied, "BPF is turned off; leave out --no-bpf"};
  if (options.allow_bpf && rights != PerfRights::kEverything) {
    without_bpf.message = "BPF needs root; run it with sudo";
  } else if (options.allow_bpf) {
    TypePlan attempt = plan;
    auto sampler = OpenBpfSampler(options, attempt);
    // A kernel that refuses one of the optional programs should not cost us the others.
    if (!sampler && options.all_types) {
      without_bpf = sampler.error();
      CaptureOptions named_only = options;
      named_only.all_types = false;
      ASSIGN_OR_RETURN(TypePlan smaller, TypePlan::For(named_only));
      sampler = OpenBpfSampler(named_only, smaller);
      attempt = plan;
    }
    if (sampler) {
      opened.sampler = std::move(*sampler);
      plan = std::move(attempt);
    } else if (sampler.error().code == ErrorCode::kNotFound && sampler.error().system_error == 0) {
      return Fail(sampler.error());
    } else {
      without_bpf = sampler.error();
    }
  }

  const bool falling_back = opened.sampler.bpf == nullptr;
  if (falling_back) {
    ASSIGN_OR_RETURN(opened.sampler, OpenPerfSampler(options, rights, plan));
  }
  opened.types = opened.sampler.types();
  // These are polled, and need no sampler.
  for (const std::string_view type :
       {memory_types::kRss, memory_types::kLiveHeap, memory_types::kTasks}) {
    if (plan.Wants(type)) opened.types.push_back(*KnownType(type));
  }
  RETURN_IF_ERROR(plan.Finalize(opened.types, without_bpf));
  if (falling_back && options.allow_bpf) {
    opened.notice = fmt::format("sampling through plain perf events, at a higher cost{}: {}",
                                rights == PerfRights::kOwnUserCode ? " and in user mode only" : "",
                                without_bpf.message);
  }
  return opened;
}

}  // namespace pilotlight
