#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/testing/support.h"
#include "symbols/address_range.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {

// The path of one of this machine's shared libraries.
std::string SystemLibrary(std::string_view name);

// A directory to build binaries in, with real tools, and to ask a worker about them. Relative paths
// start from it, and $PROGRAMS in a command is src/symbols/testing/programs.
class BinaryFixture : public testing::Test {
 protected:
  // What the command prints. It must succeed.
  std::string Shell(const std::string& command) const;
  std::string PathOf(const std::string& file) const {
    return file.starts_with('/') ? file : dir_ / file;
  }

  // As binutils sees it.
  AddressRange SymbolRange(const std::string& file, const std::string& symbol) const;
  std::vector<std::uint64_t> InstructionAddresses(const std::string& file,
                                                  const std::string& section) const;

  // Each call starts a new worker with `options_`.
  Result<Image> Load(const std::string& file);
  Result<std::vector<NamedAddress>> Symbolize(const std::string& file,
                                              const std::vector<std::uint64_t>& addresses);
  // "outer:12 > inlined:3" for each distinct answer in the range, in order.
  std::vector<std::string> ChainsIn(const std::string& file, AddressRange range);
  std::string NameAt(const std::string& file, std::uint64_t address);

  TempDir dir_;
  WorkerOptions options_{.niceness = 0};
  int root_fd_ = -1;
  bool ran_worker_ = false;  // In the last call.
};

}  // namespace pilotlight::symbols
