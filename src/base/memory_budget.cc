#include "base/memory_budget.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {

std::size_t DefaultQueryMemory() {
  std::size_t bytes = sysconf(_SC_PHYS_PAGES) / 8 * sysconf(_SC_PAGESIZE);
  const std::string cgroups = ReadFile("/proc/self/cgroup").value_or("");
  if (const std::size_t at = cgroups.rfind("0::"); at != std::string::npos) {
    const auto limit = ReadFile(
        fmt::format("/sys/fs/cgroup{}/memory.max", Trim(std::string_view(cgroups).substr(at + 3))));
    bytes =
        std::min(bytes, ParseNumber<std::size_t>(Trim(limit.value_or(""))).value_or(SIZE_MAX) / 2);
  }
  return std::min(bytes, std::size_t{640} << 20);
}

MemoryAccount::~MemoryAccount() {
  if (!large_) return;
  malloc_trim(0);  // The next may run on a thread with another arena, which cannot reuse ours.
  const std::scoped_lock lock(budget_.mutex_);
  budget_.queue_.remove(this);
  budget_.queue_moved_.notify_all();
}

Result<> MemoryAccount::Charge(std::size_t bytes) {
  if (held_ + bytes > budget_.large_bytes_) {
    return Fail(ErrorCode::kTooLarge,
                "the answer would take more than {}; narrow the time range or the selector, or "
                "take a longer step",
                FormatBytes(budget_.large_bytes_));
  }
  if (!large_ && held_ + bytes > budget_.small_bytes_) {
    std::unique_lock lock(budget_.mutex_);
    auto& queue = budget_.queue_;
    queue.push_back(this);
    large_ = budget_.queue_moved_.wait(lock, cancel_, [&] { return queue.front() == this; });
    if (!large_) {
      queue.remove(this);
      return Fail(ErrorCode::kCancelled, "the query was cancelled while it waited for memory");
    }
  }
  held_ += bytes;
  return {};
}

MemoryReservation::~MemoryReservation() {
  if (account_ != nullptr) account_->Release(bytes_);
}

Result<> MemoryReservation::GrowTo(std::size_t bytes) {
  if (account_ == nullptr || bytes <= bytes_) return {};
  RETURN_IF_ERROR(account_->Charge(bytes - bytes_));
  bytes_ = bytes;
  return {};
}

}  // namespace pilotlight
