#pragma once

#include <vector>

#include "profile/process_life.h"
#include "reports/findings/search.h"

namespace pilotlight {

// Tells what a service's processes did while they started, which is no finding.
class Startup {
 public:
  // For the samples of `evidence`, which picks one service.
  static Result<Startup> Read(Querier& querier, const Selection& evidence);

  const std::vector<ProcessLife>& processes() const { return processes_; }
  // For how long the process had run by then. Duration::max() if it is not known.
  Duration AgeAt(std::string_view host, std::string_view pid, Time time) const;
  bool IsStarting(std::string_view host, std::string_view pid, Time time) const;

 private:
  const ProcessLife* Find(std::string_view host, std::string_view pid) const;

  std::vector<ProcessLife> processes_;  // By host and pid.
};

// For moments that lie far apart. One read across them all would time the starts too coarsely.
class Startups {
 public:
  explicit Startups(const Search& search) : search_(search) {}

  // `process` begins with its service, namespace, host and pid.
  Result<bool> IsStarting(const LabelValues& process, Time time);

 private:
  const Search& search_;
  std::map<std::pair<ServiceId, Time>, Startup> blocks_;
};

}  // namespace pilotlight
