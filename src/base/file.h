#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/unique_fd.h"

namespace pilotlight {

// open(2), always close-on-exec.
Result<UniqueFd> OpenFile(const std::string& path, int flags, mode_t mode = 0600);

// Opens a regular file for reading as a process whose root is `root_fd` would see it: no link or
// ".." leads outside. Devices and pipes are refused unopened, since opening one can have effects.
Result<UniqueFd> OpenInRoot(int root_fd, const std::string& path);

// Opens the regular file behind an O_PATH descriptor for reading.
Result<UniqueFd> ReopenRegularFile(int path_fd);

// Reads to the end, also from pipes and /proc. More than `limit` bytes is a kTooLarge error.
Result<std::string> ReadAll(int fd, std::size_t limit = SIZE_MAX);
Result<std::string> ReadFile(const std::string& path, std::size_t limit = SIZE_MAX);

// Fills `buffer`. False if the input ended before the first byte; ending later is an error.
Result<bool> ReadExactly(int fd, std::span<char> buffer);

Result<> WriteAll(int fd, std::string_view bytes);

// A whole file, mapped read-only. Reading it faults if someone truncates the file meanwhile.
class MappedFile {
 public:
  static Result<MappedFile> Map(int fd);

  MappedFile() = default;
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

  // Gives back the pages that were touched. They come back when read again.
  void Evict() const;

 private:
  std::string_view bytes_;
};

}  // namespace pilotlight
