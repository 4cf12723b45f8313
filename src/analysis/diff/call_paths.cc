#include "analysis/diff/call_paths.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/diff/pairing.h"
#include "analysis/own/work.h"
#include "analysis/units.h"

namespace pilotlight {
namespace {

// Nameless code is known by its address, which means nothing in another build.
std::string ComparableName(const Call& call) {
  if (call.origin != Call::Origin::kAddress) return StableName(call.name);
  return std::string(call.name.substr(0, call.name.rfind("+0x"))) + " [no symbols]";
}

// While a compiler or an import takes a large part, the rest runs slowly, and not evenly so.
std::size_t WarmUpBlocks(const std::vector<double>& startup, const std::vector<double>& all) {
  constexpr double kBusyShare = 0.1;
  // Some programs never stop loading or compiling.
  const std::size_t half = all.size() / 2;
  const double usual = std::reduce(startup.begin() + half, startup.end()) /
                       std::max(std::reduce(all.begin() + half, all.end()), 1e-9);
  std::size_t warm = 0;
  for (std::size_t block = 0; block < half; ++block) {
    if (startup[block] > std::max(kBusyShare, 2 * usual) * all[block]) warm = block + 1;
  }
  return warm;
}

// Most of it falls into blocks that hold little of the rest.
bool IsPeriodic(const CallPaths::Use& use, const std::vector<double>& all) {
  constexpr double kMinSamples = 8;
  constexpr double kRestShare = 0.35;
  constexpr double kOwnShare = 0.9;
  const double amount = use.amount();
  const double rest = std::reduce(all.begin(), all.end()) - amount;
  if (all.size() < 8 || amount * amount < kMinSamples * use.variance) return false;
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t block) { return use.by_block[block]; });
  double own_part = 0;
  double rest_part = 0;
  std::size_t blocks = 0;
  while (own_part < kOwnShare * amount) {
    own_part += use.by_block[order[blocks]];
    rest_part += all[order[blocks]] - use.by_block[order[blocks]];
    ++blocks;
  }
  // Chance puts a few samples into as few blocks.
  const bool is_bunched = 3 * blocks * use.variance <= amount * amount;
  return is_bunched && blocks <= kRestShare * all.size() && rest_part <= kRestShare * rest;
}

std::set<std::vector<std::string>> PeriodicPaths(const CallPaths& side) {
  CallPaths::Use all{std::vector<double>(side.blocks)};
  for (const auto& [path, use] : side.paths) all.Add(use);
  std::set<std::vector<std::string>> periodic;
  for (const auto& [path, use] : side.paths) {
    if (IsPeriodic(use, all.by_block)) periodic.insert(path);
  }
  return periodic;
}

}  // namespace

double CallPaths::Use::amount() const { return std::reduce(by_block.begin(), by_block.end()); }

void CallPaths::Use::Add(const Use& other) {
  std::ranges::transform(by_block, other.by_block, by_block.begin(), std::plus());
  variance += other.variance;
}

double CallPaths::amount() const {
  double sum = 0;
  for (const auto& [path, use] : paths) sum += use.amount();
  return sum;
}

CallPaths CallPaths::Of(const Profile& profile, TimeRange range, const OwnCode& own) {
  StackReader reader(profile.dictionary);
  CallerFinder callers(profile.dictionary, own);
  const std::vector<Value> totals = profile.TotalsByStack();
  CallPaths side{.range = range};
  std::vector<Use*> use_of(totals.size());
  for (std::size_t index = 0; index < totals.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    if (totals[index].sum <= 0) continue;
    const std::span<const Call> calls = reader.Read(stack);
    if (callers.IsStartup(calls)) continue;
    const bool is_own = callers.HasOwnCode(calls);
    std::vector<std::string> path;
    for (const Call& call : is_own ? callers.OwnFrames(calls) : callers.Strip(calls).last(1)) {
      std::string name = ComparableName(call);
      std::erase(path, name);  // Of a recursion, the innermost call stays.
      path.push_back(std::move(name));
    }
    Use& use = side.paths[path];
    use.is_own = is_own;
    use.is_runtime = !IsWork(callers, calls);
    use_of[index] = &use;
    if (const auto amount = static_cast<double>(totals[index].sum); amount > use.heaviest) {
      use.heaviest = amount;
      use.heaviest_stack = reader.ReadNames(stack);
    }
  }

  const std::size_t blocks = range.length() / profile.step;
  const auto block_of = [&](const Profile::Row& row) {
    return std::min<std::size_t>((row.block - range.from) / profile.step, blocks - 1);
  };
  std::vector<double> all(blocks);
  std::vector<double> startup(blocks);
  for (const Profile::Row& row : profile.rows) {
    all[block_of(row)] += static_cast<double>(row.value.sum);
    if (use_of[Index(row.stack)] == nullptr)
      startup[block_of(row)] += static_cast<double>(row.value.sum);
  }
  const std::size_t warm = WarmUpBlocks(startup, all);
  side.range.from += profile.step * static_cast<std::int64_t>(warm);
  side.blocks = blocks - warm;
  side.seconds = ToSeconds(side.range.length());
  for (auto& [path, use] : side.paths) use.by_block.resize(side.blocks);
  const double to_unit = InUnit(1, profile.type);
  for (const Profile::Row& row : profile.rows) {
    Use* use = use_of[Index(row.stack)];
    if (use == nullptr || block_of(row) < warm) continue;
    use->by_block[block_of(row) - warm] += static_cast<double>(row.value.sum) * to_unit;
    use->variance += row.value.variance * to_unit * to_unit;
  }
  std::erase_if(side.paths, [](const auto& entry) { return !(entry.second.amount() > 0); });
  return side;
}

void DropPeriodicJobs(CallPaths& base, CallPaths& next) {
  const auto in_base = PeriodicPaths(base);
  const auto in_next = PeriodicPaths(next);
  for (const auto* periodic : {&in_base, &in_next}) {
    for (const std::vector<std::string>& path : *periodic) {
      // A deploy may have put what was rare on the path of every request.
      const bool is_steady_after = periodic == &in_base && next.paths.contains(path) &&
                                   !in_next.contains(path) &&
                                   next.paths.at(path).amount() / next.seconds >
                                       5 * base.paths.at(path).amount() / base.seconds;
      if (is_steady_after) continue;
      base.paths.erase(path);
      next.paths.erase(path);
    }
  }
}

bool IsSameProgram(const CallPaths& base, const CallPaths& next) {
  std::set<std::string_view> functions;
  for (const auto& [path, use] : next.paths) functions.insert(path.back());
  double shared = 0;
  for (const auto& [path, use] : base.paths) {
    if (use.is_own && functions.contains(path.back())) shared += use.amount();
  }
  return shared > 0.3 * base.amount();
}

}  // namespace pilotlight
