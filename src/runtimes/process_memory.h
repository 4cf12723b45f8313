#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace pilotlight {

// Reads another process's memory while it runs, so anything read may be stale, torn or hostile.
class ProcessMemory {
 public:
  virtual ~ProcessMemory() = default;

  // How many bytes were read, from the start.
  virtual std::size_t ReadSome(std::uint64_t address, std::span<char> to) const = 0;

  struct Range {
    std::uint64_t address = 0;
    std::size_t size = 0;
  };
  // Reads the ranges one after another into `to`, which has room for all, in far less time than a
  // call for each takes. Returns how many of them, from the first, were read whole.
  virtual std::size_t ReadRanges(std::span<const Range> ranges, std::span<char> to) const;

  template <class T>
  std::optional<T> Read(std::uint64_t address) const {
    T value;
    if (ReadSome(address, {reinterpret_cast<char*>(&value), sizeof value}) != sizeof value) {
      return std::nullopt;
    }
    return value;
  }

  // All or nothing. Nothing past 1 MiB, since a size may come from the process itself.
  std::optional<std::string> Bytes(std::uint64_t address, std::uint64_t size) const;

  // Up to the first NUL, if that comes within `longest` bytes.
  std::optional<std::string> CString(std::uint64_t address, std::size_t longest = 256) const;
};

// Neither stops nor signals the process.
class LiveMemory final : public ProcessMemory {
 public:
  // Each of a stack's frames can claim tables of the largest size, so past this sum such reads
  // fail. Small ones never do, since modules take that to mean that the process is gone.
  static constexpr std::size_t kLargeBytesPerSample = 128 << 20;

  explicit LiveMemory(int pid) : pid_(pid), tid_(pid) {}

  // `tid` is zero if unknown. The first thread can exit before the others, and its id then shows no
  // memory.
  void BeginSample(int tid);
  // The id now means another program, so nothing more is read.
  void Close() { pid_ = tid_ = 0; }

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override;
  std::size_t ReadRanges(std::span<const Range> ranges, std::span<char> to) const override;

 private:
  int pid_;
  int tid_;
  mutable std::size_t large_bytes_left_ = kLargeBytesPerSample;
};

}  // namespace pilotlight
