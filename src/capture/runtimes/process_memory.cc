#include "capture/runtimes/process_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

namespace pilotlight {

std::optional<std::string> ProcessMemory::Bytes(std::uint64_t address, std::uint64_t size) const {
  constexpr std::uint64_t kMostBytes = 1 << 20;
  if (size > kMostBytes) return std::nullopt;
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

std::size_t LiveMemory::ReadSome(std::uint64_t address, std::span<char> to) const {
  if (pid_ == 0) return 0;
  const iovec ours{to.data(), to.size()};
  const iovec theirs{reinterpret_cast<void*>(address), to.size()};
  ssize_t read = process_vm_readv(pid_, &ours, 1, &theirs, 1, 0);
  if (read < 0 && errno == ESRCH && tid_ != pid_) {
    read = process_vm_readv(tid_, &ours, 1, &theirs, 1, 0);
  }
  return std::max<ssize_t>(read, 0);
}

}  // namespace pilotlight
