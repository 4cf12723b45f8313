#pragma once

#include "cli/command.h"
#include "daemon/scraping.h"

namespace pilotlight {

// --scrape and --scrape-interval.
void DeclareScrapeFlags(Flags& flags, Scraping& scraping);

}  // namespace pilotlight
