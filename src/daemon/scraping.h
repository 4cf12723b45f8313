#pragma once

// What `up` and `agent` do beside capturing, or instead of it.

#include <memory>
#include <optional>
#include <vector>

#include "capture/options.h"
#include "remote/scraper.h"

namespace pilotlight {

struct Scraping {
  std::vector<ScrapeTarget> targets;
  ScrapeOptions options;

  // They run until they are destroyed. `sink` must outlive them.
  Result<std::vector<std::unique_ptr<Scraper>>> Start(Sink& sink) const;
};

// `capture`, if it can start. Nothing where there is only scraping to do: under `-t none`, or
// without the rights to capture.
Result<std::optional<CaptureOptions>> CaptureBeside(const Scraping& scraping,
                                                    const CaptureOptions& capture);

}  // namespace pilotlight
