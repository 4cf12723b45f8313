#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/unique_fd.h"
#include "remote/payload.h"

namespace pilotlight {

// Payloads on disk, a file each, in the order they came. Use from one thread at a time.
class SpoolDirectory {
 public:
  struct Entry {
    std::string name;  // "0000000000000007-KEY.batch", or ".names".
    std::uint64_t disk_bytes = 0;

    bool holds_names() const;
  };

  // Creates the directory if need be, and locks it. Files that are not payloads are left alone.
  static Result<SpoolDirectory> Open(const std::string& path);

  // Durable once it returns. The payload goes last, or takes a `position` that has been freed.
  // Returns its position.
  Result<std::uint64_t> Add(const Payload& payload, std::optional<std::uint64_t> position = {});
  Result<Payload> Read(std::uint64_t position) const;
  void Remove(std::uint64_t position);

  const std::map<std::uint64_t, Entry>& entries() const { return entries_; }  // By position.
  std::uint64_t disk_bytes() const { return disk_bytes_; }
  const std::string& path() const { return path_; }

 private:
  Result<> Scan();
  void Enter(std::uint64_t position, std::string name, std::uint64_t size);

  std::string path_;
  UniqueFd directory_;
  std::map<std::uint64_t, Entry> entries_;
  std::uint64_t next_position_ = 0;
  std::uint64_t disk_bytes_ = 0;
};

}  // namespace pilotlight
