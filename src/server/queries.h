#pragma once

#include <algorithm>
#include <functional>
#include <thread>

#include "net/message.h"
#include "query/querier.h"

namespace pilotlight {

// What all the queries of a server share: its source, one memory budget, and a cache.
class Queries {
 public:
  static unsigned MaxConcurrent() {
    return std::clamp(std::thread::hardware_concurrency(), 4U, 16U);
  }

  // `source` must outlive it.
  Queries(Source& source, std::size_t memory_bytes)
      // What is computed from stacks can take several times their size, so few count as small.
      : source_(source), budget_(memory_bytes, 4 * MaxConcurrent()) {}

  Source& source() const { return source_; }

  // The request's memory stays charged until `answer(QueryContext)` returns.
  template <class Answer>
  Result<net::Response> Run(const net::Request& request, Answer answer) {
    MemoryAccount memory(budget_, request.cancel);
    return answer(QueryContext{request.cancel, &memory, &cache_});
  }

  // Likewise, for `answer(Querier&)` on the server's own source.
  template <class Answer>
  Result<net::Response> Read(const net::Request& request, Answer answer) {
    return Run(request, [&](const QueryContext& context) -> Result<net::Response> {
      ASSIGN_OR_RETURN(Querier querier, Querier::Open(source_, context));
      return answer(querier);
    });
  }

 private:
  Source& source_;
  MemoryBudget budget_;
  ResultCache cache_{std::size_t{64} << 20, 2min};
};

}  // namespace pilotlight
