#pragma once

#include <string>

#include "profile/type.h"

// Amounts as a finding's sentence has them: round, and in the words of their type.
namespace pilotlight {

std::string PercentText(double share);                            // "27%"
std::string TimesText(double ratio);                              // "2.4 times", "12 times"
std::string ThreadsText(double threads, bool are_tasks = false);  // "3.2 threads"
// "takes 30% more CPU time", "waits 5 times as long", "allocates 80% more".
std::string MoreText(double change, const ProfileType& type);
// "0.25 cores", "0.4s of waiting a second", "3 MiB/s of allocation".
std::string RateText(double per_second, const ProfileType& type);
// "used 1.5s of CPU time", "waited 6s", "allocated 300 MiB".
std::string UsedText(double amount, const ProfileType& type);
// What a wait was for: "10.0.0.7:5432", "the disk", "lock cache_lock". Empty if that is not known.
std::string AwaitedText(std::string_view wait, std::string_view peer);
std::string LockText(std::string_view lock);

}  // namespace pilotlight
