#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/unique_fd.h"
#include "store/sqlite/store.h"
#include "store/sqlite/write/ledger.h"

namespace pilotlight::store {

// A store's directory, locked for its one writer.
struct Home {
  std::string path;  // Absolute, and without links.
  UniqueFd lock;
  std::unique_ptr<Ledger> ledger;
};

// Creates the store if need be. Gives nothing if another writer has it, for which InUse is the
// error.
Result<std::optional<Home>> TryOpenHome(std::string directory);
std::unexpected<Error> InUse(const std::string& directory);

// A server leaves its limits in the store, so that an import between its runs keeps to them.
Result<> RememberOptions(Home& home, const StoreOptions& options);
Result<StoreOptions> RecallOptions(Home& home);

}  // namespace pilotlight::store
