#pragma once

#include <string>
#include <string_view>

#include "analysis/estimate.h"
#include "base/int128.h"
#include "profile/type.h"

// Numbers for people. What is unknown reads "-".
namespace pilotlight {

std::string FormatNumber(double number);                         // "0.0123", "4.56", "12,345"
std::string FormatAmount(double amount, std::string_view unit);  // "1.5s", "64.0 MiB", "12,345"
std::string FormatSum(Int128 sum, const ProfileType& type);

// Only exactly none reads "0%", and only exactly all "100%".
std::string FormatShare(double share);                  // "59.8%"
std::string FormatShareRange(const Estimate& share);    // "58.8–60.7%"
std::string FormatChange(double change);                // "+12.3%", "2.5×"
std::string FormatChangeRange(const Estimate& change);  // "+9.1% to +15.6%"

}  // namespace pilotlight
