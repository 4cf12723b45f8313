#include "cli/capturing/scrape_flags.h"

#include "base/text.h"

namespace pilotlight {
namespace {

Result<std::chrono::seconds> ParseInterval(const std::string& text) {
  ASSIGN_OR_RETURN(const Duration interval, ParseDuration(text));
  if (interval >= 1s && interval <= 1h && interval % 1s == 0s) {
    return std::chrono::duration_cast<std::chrono::seconds>(interval);
  }
  return Fail(ErrorCode::kUsage, "'{}' is not a whole number of seconds from 1s to 1h", text);
}

}  // namespace

void DeclareScrapeFlags(Flags& flags, Scraping& scraping) {
  const auto add_target = [&scraping](const std::string& text) -> Result<> {
    ASSIGN_OR_RETURN(ScrapeTarget target, ScrapeTarget::Parse(text));
    scraping.targets.push_back(std::move(target));
    return {};
  };
  flags
      .Add("--scrape", "[SERVICE=]URL",
           "Also pull a Go program's /debug/pprof; with -t none, only that", add_target)
      .many = true;
  flags.AddParsed("--scrape-interval", "DURATION", "Time between scrapes (default: 10s)",
                  scraping.options.interval, ParseInterval);
}

}  // namespace pilotlight
