#pragma once

#include <algorithm>
#include <functional>
#include <thread>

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
      : source_(source),
        budget_(std::make_shared<MemoryBudget>(memory_bytes, 4 * MaxConcurrent())),
        cache_(std::size_t{64} << 20, 2min) {}
  // On a part of the source of `whole`, within the same budget. No result is shared between them.
  Queries(Source& part, const Queries& whole)
      : source_(part), budget_(whole.budget_), cache_(std::size_t{4} << 20, 2min) {}

  Source& source() const { return source_; }

  // The query's memory stays charged until `answer(QueryContext)` returns.
  template <class Answer>
  auto Run(const std::stop_token& cancel, Answer answer) {
    MemoryAccount memory(*budget_, cancel);
    return answer(QueryContext{cancel, &memory, &cache_});
  }

  // Likewise, for `answer(Querier&)` on the server's own source.
  template <class Answer>
  auto Read(const std::stop_token& cancel, Answer answer) {
    return Run(cancel, [&](const QueryContext& context) -> std::invoke_result_t<Answer, Querier&> {
      ASSIGN_OR_RETURN(Querier querier, Querier::Open(source_, context));
      return answer(querier);
    });
  }

 private:
  Source& source_;
  std::shared_ptr<MemoryBudget> budget_;
  ResultCache cache_;
};

}  // namespace pilotlight
