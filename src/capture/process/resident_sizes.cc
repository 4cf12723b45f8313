#include "capture/process/resident_sizes.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxOpenFiles = 256;

ResidentSize ReadStatm(const UniqueFd& statm) {
  std::array<char, 160> buffer;
  const ssize_t size = statm ? pread(statm.get(), buffer.data(), buffer.size(), 0) : 0;
  std::string_view fields(buffer.data(), std::max<ssize_t>(size, 0));
  const auto next = [&fields] {
    return ParseNumber<std::uint64_t>(TakeUntil(fields, ' ')).value_or(0) * getpagesize();
  };
  next();  // The size of the address space.
  const std::uint64_t resident = next();
  const std::uint64_t file = std::min(next(), resident);
  return {resident - file, file};
}

}  // namespace

ResidentSize ResidentSizes::Read(int pid) {
  UniqueFd statm;
  if (const auto kept = last_round_.find(pid); kept != last_round_.end()) {
    statm = std::move(kept->second);
  }
  ResidentSize size = ReadStatm(statm);
  if (size.empty()) {  // The id may have gone to another process.
    statm = OpenFile(fmt::format("/proc/{}/statm", pid), O_RDONLY).value_or(UniqueFd());
    size = ReadStatm(statm);
  }
  if (!size.empty() && this_round_.size() < kMaxOpenFiles) this_round_[pid] = std::move(statm);
  return size;
}

void ResidentSizes::EndRound() {
  last_round_.swap(this_round_);
  this_round_.clear();
}

}  // namespace pilotlight
