#include "reports/findings/holders.h"

#include "reports/findings/words.h"

namespace pilotlight {

Result<std::string> NameHolder(Querier& querier, const Selection& evidence, Finding& finding) {
  constexpr double kMinShare = 0.2;
  constexpr double kClearShare = 0.8;
  if (!querier.HasType("lock_blame")) return "";
  // A filter picks waiters; whoever they waited for belongs to the answer.
  ASSIGN_OR_RETURN(const Profile blamed, querier.MergeFunctions(evidence.OfType("lock_blame")));
  Blames holders = BlameFunctions(blamed, evidence.own);
  double total = 0;
  for (const auto& [function, blame] : holders) total += blame.amount;
  holders.erase(std::string(kUnknownHolder));
  double known = 0;
  for (const auto& [function, blame] : holders) known += blame.amount;
  if (holders.empty() || known < kMinShare * total) return "; who held it cannot be told";
  const auto& [function, blame] = MostBlamed(holders);
  finding.holder = function;
  finding.holder_stack = blame.heaviest_stack;
  if (blame.amount >= kClearShare * total) return fmt::format(", while {} held it", function);
  return fmt::format(", {} of that while {} held it", PercentText(blame.amount / total), function);
}

}  // namespace pilotlight
