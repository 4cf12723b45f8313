#include "analysis/restarts.h"

#include <algorithm>
#include <map>
#include <optional>

#include "profile/selector.h"

namespace pilotlight {
namespace {

constexpr Duration kMinLife = 5s;
constexpr Duration kMaxOverlap = 2min;  // For which old processes drain beside the new.
constexpr Duration kMaxPause = 15min;   // Such as a reboot.
constexpr Duration kMaxRolloutGap = 10min;
constexpr double kMinReplacedWork = 0.9;

using Processes = std::vector<const ProcessLife*>;

// A master that stays can give its new workers new code only if that is a script.
bool RunsScripts(std::string_view exe) {
  static const Pattern interpreters =
      Pattern::Compile(R"((python|pypy|uwsgi|ruby|php|node|bun|deno|perl|java|dotnet).*)").value();
  return interpreters.MatchesAll(exe);
}

double CoresOf(const ProcessLife& process) {
  return process.cpu_seconds / ToSeconds(process.life.length());
}

// The life of the processes that `next` takes over from, if it does.
std::optional<TimeRange> Replaced(const Processes& running, const ProcessLife& next) {
  const Time start = next.life.from;
  const auto is_replaced = [&](const ProcessLife* old) {
    return old->exe == next.exe && old->life.from + kMinLife <= start &&
           old->life.to <= std::min(start + kMaxOverlap, next.life.to - kMinLife / 2);
  };
  TimeRange life = TimeRange::None();
  double replaced = 0;
  double staying = 0;
  bool one_stays = false;
  for (const ProcessLife* old : running) {
    if (is_replaced(old)) {
      life = life.Hull(old->life);
    } else if (old->life.to > start && old->life.from + kMinLife <= start) {
      staying += CoresOf(*old);
      one_stays |= old->exe == next.exe;
    }
  }
  if (life.empty() || (one_stays && !RunsScripts(next.exe))) return std::nullopt;
  for (const ProcessLife* old : running) {
    if (is_replaced(old) && old->life.to + kMaxOverlap >= life.to) replaced += CoresOf(*old);
  }
  // What pauses for longer than it runs is a periodic job.
  if (start - life.to > std::min(life.length(), kMaxPause)) return std::nullopt;
  if (replaced < kMinReplacedWork * (replaced + staying)) return std::nullopt;
  return life;
}

bool AreBriefJobs(const std::vector<Restart>& restarts) {
  constexpr std::size_t kMany = 5;
  const auto is_brief = [](const Restart& each) { return each.before.length() < 2min; };
  return restarts.size() >= kMany &&
         std::ranges::count_if(restarts, is_brief) > std::ssize(restarts) * 3 / 4;
}

std::vector<Restart> RestartsOnHost(const Processes& processes) {
  Time end = Time::min();
  for (const ProcessLife* process : processes) end = std::max(end, process->life.to);
  std::vector<Restart> restarts;
  Processes running;
  for (const ProcessLife* next : processes) {
    const Time start = next->life.from;
    std::erase_if(running, [&](const auto* old) { return old->life.to + kMaxPause < start; });
    if (const std::optional<TimeRange> old = Replaced(running, *next)) {
      Restart restart{
          {next->host}, {old->from, std::min(old->to, start)}, {std::max(old->to, start), end}};
      if (!restarts.empty()) {
        restarts.back().after.to = restart.before.to;
        restart.before.from = std::max(restart.before.from, restarts.back().after.from);
      }
      restarts.push_back(std::move(restart));
      std::erase_if(running, [&](const auto* each) { return each->life.to <= old->to; });
    }
    running.push_back(next);
  }
  return AreBriefJobs(restarts) ? std::vector<Restart>() : restarts;
}

}  // namespace

std::vector<Restart> FindRestarts(std::span<const ProcessLife> processes) {
  std::map<std::string_view, Processes> by_host;
  for (const ProcessLife& process : processes) {
    if (process.life.length() >= kMinLife && !process.pid.empty()) {
      by_host[process.host].push_back(&process);
    }
  }
  std::vector<Restart> singles;
  for (const auto& [host, own] : by_host) {
    std::ranges::move(RestartsOnHost(own), std::back_inserter(singles));
  }
  std::ranges::stable_sort(singles, {}, [](const Restart& each) { return each.before.to; });

  std::vector<Restart> rollouts;
  for (Restart& single : singles) {
    Restart* last = rollouts.empty() ? nullptr : &rollouts.back();
    if (last == nullptr || single.before.to > last->after.from + kMaxRolloutGap ||
        std::ranges::count(last->hosts, single.hosts[0]) != 0 ||
        last->before.Intersect(single.before).empty() ||
        last->after.Intersect(single.after).empty()) {
      rollouts.push_back(std::move(single));
      continue;
    }
    last->hosts.push_back(single.hosts[0]);
    last->before = last->before.Intersect(single.before);
    last->after = last->after.Intersect(single.after);
  }
  return rollouts;
}

}  // namespace pilotlight
