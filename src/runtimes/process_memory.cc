#include "runtimes/process_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace pilotlight {

std::size_t ProcessMemory::ReadRanges(std::span<const Range> ranges, std::span<char> to) const {
  std::size_t count = 0;
  for (const Range& range : ranges) {
    if (ReadSome(range.address, to.first(range.size)) != range.size) break;
    to = to.subspan(range.size);
    ++count;
  }
  return count;
}

std::optional<std::string> ProcessMemory::Bytes(std::uint64_t address, std::uint64_t size) const {
  constexpr std::uint64_t kMaxBytes = 1 << 20;
  if (size > kMaxBytes) return std::nullopt;
  std::string bytes(size, '\0');
  if (size != 0 && ReadSome(address, bytes) != size) return std::nullopt;
  return bytes;
}

std::optional<std::string> ProcessMemory::CString(std::uint64_t address,
                                                  std::size_t longest) const {
  std::string text(longest + 1, '\0');
  text.resize(ReadSome(address, text));
  const std::size_t end = text.find('\0');
  if (end == std::string::npos) return std::nullopt;
  text.resize(end);
  return text;
}

void LiveMemory::BeginSample(int tid) {
  if (tid != 0) tid_ = tid;
  large_bytes_left_ = kLargeBytesPerSample;
}

std::size_t LiveMemory::ReadSome(std::uint64_t address, std::span<char> to) const {
  constexpr std::size_t kLargestSmallRead = 8 << 10;
  const std::size_t large_bytes = to.size() > kLargestSmallRead ? to.size() : 0;
  if (pid_ == 0 || large_bytes > large_bytes_left_) return 0;
  large_bytes_left_ -= large_bytes;
  const iovec ours{to.data(), to.size()};
  const iovec theirs{reinterpret_cast<void*>(address), to.size()};
  ssize_t read = process_vm_readv(pid_, &ours, 1, &theirs, 1, 0);
  if (read < 0 && errno == ESRCH && tid_ != pid_) {
    read = process_vm_readv(tid_, &ours, 1, &theirs, 1, 0);
  }
  return std::max<ssize_t>(read, 0);
}

std::size_t LiveMemory::ReadRanges(std::span<const Range> ranges, std::span<char> to) const {
  std::array<iovec, 256> theirs;
  std::size_t count = 0;
  while (pid_ != 0 && count < ranges.size()) {
    const auto group = ranges.subspan(count, std::min(theirs.size(), ranges.size() - count));
    std::ranges::transform(group, theirs.begin(), [](const Range& range) {
      return iovec{reinterpret_cast<void*>(range.address), range.size};
    });
    const iovec ours{to.data(), to.size()};
    ssize_t read = process_vm_readv(pid_, &ours, 1, theirs.data(), group.size(), 0);
    if (read < 0 && errno == ESRCH && tid_ != pid_) {
      read = process_vm_readv(tid_, &ours, 1, theirs.data(), group.size(), 0);
    }
    for (const Range& range : group) {
      read -= static_cast<ssize_t>(range.size);
      if (read < 0) return count;
      to = to.subspan(range.size);
      ++count;
    }
  }
  return count;
}

}  // namespace pilotlight
