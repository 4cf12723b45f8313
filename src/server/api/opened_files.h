#pragma once

#include <string>

#include "base/lru_cache.h"
#include "net/message.h"
#include "reports/report.h"

namespace pilotlight {

// Files that are dropped on the page. They are held for looking at, and never enter the store.
class OpenedFiles {
 public:
  // Answers with the id under which the request's body can be queried.
  Result<net::Response> Open(const net::Request& request);
  Result<TitledSource> Find(const std::string& id);

 private:
  LruCache<TitledSource> files_{std::size_t{512} << 20, 1h};
};

}  // namespace pilotlight
