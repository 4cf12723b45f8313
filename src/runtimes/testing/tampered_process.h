#pragma once

// A fuzzer's input as a list of changes to a sound process. Each applies to one of the reads that a
// module makes, so none is wasted on memory that nobody looks at.

#include <algorithm>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/bytes.h"
#include "runtimes/runtime.h"

namespace pilotlight::fuzz {

// Has nothing to read, until something is put there.
class NoMemory final : public ProcessMemory {
 public:
  std::size_t ReadSome(std::uint64_t /*address*/, std::span<char> /*to*/) const override {
    return 0;
  }
};

class TamperedProcess final : public RuntimeHost, public ProcessMemory {
 public:
  TamperedProcess(const ProcessMemory& sound, std::string_view changes)
      : sound_(sound), changes_(changes), next_(changes_.Fixed<Change>()) {}

  // Lays words over the sound process, or beside it.
  void Put(std::uint64_t address, std::initializer_list<std::uint64_t> words) {
    patches_.push_back({address, {reinterpret_cast<const char*>(words.begin()), 8 * words.size()}});
  }

  // For what comes from the process by another way, such as its registers. It counts as a read.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  T Tampered(T value) const {
    ApplyChanges(std::nullopt, {reinterpret_cast<char*>(&value), sizeof value}, sizeof value);
    return value;
  }

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override {
    std::size_t size = sound_.ReadSome(address, to);
    for (const Patch& patch : patches_) {
      if (patch.address - address < to.size()) {
        size = Overlay(patch.bytes, to, patch.address - address, size);
      } else if (address - patch.address < patch.bytes.size()) {
        size = Overlay(std::string_view(patch.bytes).substr(address - patch.address), to, 0, size);
      }
    }
    return ApplyChanges(address, to, size);
  }

  int pid() const override { return 1; }
  const ProcessMemory& memory() const override { return *this; }
  void WatchOwnLocks() override {}
  void DrainSoon() override {}

 private:
  enum Flag : std::uint8_t { kOnce = 1, kCutShort = 2, kFromTheEnd = 4 };

  // Its bytes follow it in the input.
  struct Change {
    std::uint8_t reads_before;
    std::uint8_t flags;
    std::uint8_t offset;
    std::uint8_t size;
  };
  struct Patch {
    std::uint64_t address;
    std::string bytes;
  };

  // Memory that was not there comes into being, as zeros. Returns how much of `to` is now read.
  static std::size_t Overlay(std::string_view bytes, std::span<char> to, std::size_t offset,
                             std::size_t size) {
    constexpr std::size_t kZerosAfter = 256;
    const std::size_t end = std::min(to.size(), offset + bytes.size() + kZerosAfter);
    if (end > size) std::ranges::fill(to.subspan(size, end - size), 0);
    bytes.copy(to.data() + offset, to.size() - offset);
    return std::max(size, end);
  }

  std::size_t ApplyChanges(std::optional<std::uint64_t> address, std::span<char> to,
                           std::size_t size) const {
    constexpr std::size_t kLongestChange = 32;
    while (changes_.ok() && !to.empty() && next_.reads_before-- == 0) {
      const Change change = next_;
      const std::string_view bytes = changes_.Take(change.size % kLongestChange);
      next_ = changes_.Fixed<Change>();
      std::size_t offset = change.offset % to.size();
      if ((change.flags & kFromTheEnd) != 0) offset = to.size() - 1 - offset;
      if ((change.flags & kCutShort) != 0) return std::min(size, offset);
      size = Overlay(bytes, to, offset, size);
      if (address && (change.flags & kOnce) == 0) {
        patches_.push_back({*address + offset, std::string(bytes)});
      }
    }
    return size;
  }

  void PublishBytes(ReaderId /*reader*/, std::string_view /*layout*/) override {}

  const ProcessMemory& sound_;
  mutable ByteReader changes_;
  mutable Change next_;
  mutable std::vector<Patch> patches_;
};

}  // namespace pilotlight::fuzz
