#pragma once

// A reader pins the parts of its snapshot, so that the writer does not delete them meanwhile. A pin
// is a shared lock on the store's directory, on the byte whose offset is the part's id. So it works
// between processes, needs no right to write, and ends with its reader.

#include <fcntl.h>

#include <cstdint>
#include <string>

#include "base/unique_fd.h"

namespace pilotlight::store {

class Pins {
 public:
  Pins() = default;
  explicit Pins(const std::string& directory)
      : fd_(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

  void PinAll() const { Lock(F_OFD_SETLK, F_RDLCK, 0, INT64_MAX); }
  // The ids from `first` up to `end`.
  void Unpin(std::int64_t first, std::int64_t end) const {
    if (first < end) Lock(F_OFD_SETLK, F_UNLCK, first, end);
  }
  bool IsPinnedByOthers(std::int64_t id) const {
    return Lock(F_OFD_GETLK, F_WRLCK, id, id + 1) == F_RDLCK;
  }

 private:
  int Lock(int command, short type, std::int64_t first, std::int64_t end) const {
    struct flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = end - first};
    fcntl(fd_.get(), command, &lock);
    return lock.l_type;
  }

  UniqueFd fd_;
};

}  // namespace pilotlight::store
