#include "capture/process/resident_sizes.h"

#include <fcntl.h>

#include <array>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxOpenFiles = 256;

std::uint64_t ReadStatm(const UniqueFd& statm) {
  std::array<char, 160> buffer;
  const ssize_t size = statm ? pread(statm.get(), buffer.data(), buffer.size(), 0) : 0;
  std::string_view fields(buffer.data(), std::max<ssize_t>(size, 0));
  TakeUntil(fields, ' ');
  return ParseNumber<std::uint64_t>(TakeUntil(fields, ' ')).value_or(0) * getpagesize();
}

}  // namespace

std::uint64_t ResidentSizes::Read(int pid) {
  UniqueFd statm;
  if (const auto kept = last_round_.find(pid); kept != last_round_.end()) {
    statm = std::move(kept->second);
  }
  std::uint64_t bytes = ReadStatm(statm);
  if (bytes == 0) {  // The id may have gone to another process.
    statm = OpenFile(fmt::format("/proc/{}/statm", pid), O_RDONLY).value_or(UniqueFd());
    bytes = ReadStatm(statm);
  }
  if (bytes != 0 && this_round_.size() < kMaxOpenFiles) this_round_[pid] = std::move(statm);
  return bytes;
}

void ResidentSizes::EndRound() {
  last_round_.swap(this_round_);
  this_round_.clear();
}

}  // namespace pilotlight
