#include "reports/findings/words.h"

#include <cmath>

#include "analysis/units.h"

namespace pilotlight {
namespace {

std::string TwoDigits(double number) {
  return number >= 9.95 ? FormatNumber(std::round(number)) : fmt::format("{:.2g}", number);
}

bool IsAllocation(const ProfileType& type) {
  return type.name.starts_with("alloc") && type.unit == "bytes";
}

}  // namespace

std::string PercentText(double share) {
  return share < 0.0095 ? "under 1%" : fmt::format("{:.0f}%", 100 * share);
}

std::string TimesText(double ratio) { return TwoDigits(ratio) + " times"; }

std::string ThreadsText(double threads, bool are_tasks) {
  const std::string number = TwoDigits(threads);
  return fmt::format("{} {}{}", number, are_tasks ? "task" : "thread", number == "1" ? "" : "s");
}

std::string MoreText(double change, const ProfileType& type) {
  const auto amount = [change](std::string_view more, std::string_view as_much) {
    return change < 0.95 ? fmt::format("{} {}", PercentText(change), more)
                         : fmt::format("{} {}", TimesText(1 + change), as_much);
  };
  if (type.name == "offcpu") return "waits " + amount("longer", "as long");
  if (type.name == "disk") return "reads and writes " + amount("more", "as much");
  if (IsAllocation(type)) return "allocates " + amount("more", "as much");
  return fmt::format("takes {} {}", amount("more", "as much"),
                     type.name == "cpu" ? "CPU time" : type.name);
}

std::string RateText(double per_second, const ProfileType& type) {
  if (type.name == "cpu") return fmt::format("{} cores of CPU time", TwoDigits(per_second / 1e9));
  const std::string amount = FormatAmount(per_second, type.unit);
  if (type.name == "offcpu") return fmt::format("{} of waiting a second", amount);
  if (type.name == "disk") return fmt::format("{}/s of disk traffic", amount);
  return fmt::format("{}/s of {}", amount, IsAllocation(type) ? "allocation" : type.name);
}

std::string UsedText(double amount, const ProfileType& type) {
  const std::string text = FormatAmount(amount, type.unit);
  if (type.name == "offcpu") return "waited " + text;
  if (IsAllocation(type)) return "allocated " + text;
  return fmt::format("used {} of {}", text, type.name == "cpu" ? "CPU time" : type.name);
}

std::string AwaitedText(std::string_view wait, std::string_view peer) {
  if (peer == "client") return "a client";
  if (!peer.empty() && !peer.starts_with('[')) return std::string(peer);
  if (wait == "network") return "the network";
  if (wait == "disk") return "the disk";
  return wait == "lock" ? "a lock" : "";
}

std::string LockText(std::string_view lock) {
  if (lock == "GIL") return "the GIL";
  // An address tells a reader nothing; the evidence has it.
  if (lock.empty() || lock.starts_with("0x") || lock == "[other locks]") return "a lock";
  // A runtime may name a lock after the function that waits for it, which the sentence has anyway.
  if (const std::size_t site = lock.find(" in "); site != lock.npos) {
    return fmt::format("a {}", lock.substr(0, site));
  }
  return fmt::format("lock {}", lock);
}

}  // namespace pilotlight
