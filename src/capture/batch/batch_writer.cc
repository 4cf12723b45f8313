#include "capture/batch/batch_writer.h"

#include "base/log.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxWaitingJobs = 48;
// With the length of a batch, this keeps samples from taking over ten seconds to be stored.
constexpr Duration kSymbolizeTimeout = 3s;
constexpr Duration kFinalSymbolizeTimeout = 2min;

}  // namespace

void BatchWriter::Run(std::function<Result<>()> job,
                      std::shared_ptr<const UnsymbolizedBatch> batch) {
  const auto outcome = std::make_shared<Result<>>();
  const auto conclude = [this, outcome, batch = std::move(batch)] {
    if (!*outcome && batch) {
      const int cause = outcome->error().system_error;
      CountLost(batch->batch, cause == ENOSPC || cause == EDQUOT ? "disk_full" : "write_failed");
    }
    if (!outlive_errors_ && status_) status_ = *outcome;
    if (!outlive_errors_ || !batch || failing_ == !*outcome) return;
    failing_ = !*outcome;
    if (failing_) LogWarning("samples are being lost: {}", outcome->error().message);
    if (!failing_) LogInfo("samples are being stored again");
  };
  background_.Run([outcome, job = std::move(job)] { *outcome = job(); }, conclude);
}

void BatchWriter::CountLost(const Batch& batch, const char* reason) {
  for (const Sample& sample : batch.samples) {
    const ProfileType& type = batch.types[sample.type];
    if (!type.is_measure()) lost_[{type.name, reason}] += sample.value.count;
    if (type.name == measures::kLostSamples) {
      const auto label = [&](std::string_view name) {
        return std::string(batch.dictionary.LabelValue(sample.labels, name));
      };
      lost_[{label("type"), label("reason")}] += sample.value.sum;
    }
  }
}

void BatchWriter::Write(UnsymbolizedBatch batch) {
  background_.Collect();
  if (background_.unfinished() >= kMaxWaitingJobs) return CountLost(batch.batch, "slow_store");
  const auto unsymbolized = std::make_shared<const UnsymbolizedBatch>(std::move(batch));
  const Instant deadline = Monotonic::now() + kSymbolizeTimeout;
  Run([this, &named = *unsymbolized,
       deadline] { return sink_.Write(symbolizer_.Symbolize(named, deadline - Monotonic::now())); },
      unsymbolized);
  Run([this] { return WriteLateNames({}); }, nullptr);
}

Result<> BatchWriter::WriteLateNames(Duration timeout) {
  for (const Names& names : symbolizer_.TakeLateNames(timeout))
    RETURN_IF_ERROR(sink_.AddNames(names));
  return {};
}

Result<> BatchWriter::Check() {
  background_.Collect();
  return status_;
}

Result<> BatchWriter::Finish() {
  Run([this] { return WriteLateNames(kFinalSymbolizeTimeout); }, nullptr);
  while (background_.unfinished() != 0) background_.Collect(1s);
  return status_;
}

}  // namespace pilotlight
