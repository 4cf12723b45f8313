#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "symbols/file_request.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {

// A request, and a fingerprint that changes when its answer does. Zero if there was no such file.
struct Dependency {
  FileRequest request;
  std::uint64_t fingerprint = 0;
};

// Answers a worker's requests about one binary, which may be hostile: it gets only ELF files, and
// from outside the binary's root only debug files by their id. The arguments are borrowed.
class FileFinder {
 public:
  FileFinder(const BinaryFile& binary, std::span<const std::string> added_dirs, bool may_download)
      : binary_(binary), added_dirs_(added_dirs), may_download_(may_download) {}

  // Also records the request in dependencies().
  UniqueFd Answer(const FileRequest& request);
  const std::vector<Dependency>& dependencies() const { return dependencies_; }

  // Whether the same requests would still get the same answers.
  bool AreCurrent(std::span<const Dependency> dependencies) const;

 private:
  UniqueFd Open(const FileRequest& request) const;
  UniqueFd OpenById(FileRequest::Kind kind, const std::string& id) const;
  UniqueFd OpenInBinarysRoot(const std::string& path) const;
  std::string BinarysDirectory() const;

  const BinaryFile& binary_;
  std::span<const std::string> added_dirs_;
  bool may_download_;
  std::vector<Dependency> dependencies_;
};

// Changes when the file is replaced or rewritten, and is the same in all containers of one image.
// It owes nothing to the build id, which any file can claim.
std::uint64_t FingerprintOf(int fd);

}  // namespace pilotlight::symbols
