#include "daemon/scraping.h"

#include <algorithm>

#include "base/log.h"
#include "capture/capture.h"

namespace pilotlight {

Result<std::vector<std::unique_ptr<Scraper>>> Scraping::Start(Sink& sink) const {
  std::vector<std::unique_ptr<Scraper>> scrapers;
  scrapers.reserve(targets.size());
  for (const ScrapeTarget& target : targets) {
    ASSIGN_OR_RETURN(auto scraper, Scraper::Start(target, options, sink));
    scrapers.push_back(std::move(scraper));
  }
  return scrapers;
}

Result<std::optional<CaptureOptions>> CaptureBeside(const Scraping& scraping,
                                                    const CaptureOptions& capture) {
  if (const auto nones = std::ranges::count(capture.types, "none"); nones != 0) {
    if (capture.all_types || nones != std::ssize(capture.types)) {
      return Fail(ErrorCode::kUsage, "-t none captures nothing, so give no other type with it");
    }
    if (!scraping.targets.empty()) return std::nullopt;
    return Fail(ErrorCode::kUsage, "-t none leaves nothing to collect; add --scrape URL");
  }
  const Result<> permitted = Capture::Check(capture);
  if (permitted) return capture;
  if (scraping.targets.empty() || permitted.error().code != ErrorCode::kDenied) {
    return Fail(permitted.error());
  }
  LogWarning("only scraping: {}", permitted.error().message);
  return std::nullopt;
}

}  // namespace pilotlight
