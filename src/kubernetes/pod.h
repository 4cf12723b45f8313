#pragma once

// What samples need of the API server's answers.

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"

namespace pilotlight::kubernetes {

struct Container {
  std::string id;  // Without the runtime's prefix.
  std::string name;
  std::string image;
  std::string version;
};

// The program of a pod's sandbox, which is in no spec and no status.
inline constexpr std::string_view kSandboxExe = "pause";

// What the scheduler sets aside for a pod.
struct Requests {
  std::int64_t millicores = 0;
  std::int64_t bytes = 0;
};

struct Pod {
  std::string uid;
  std::string name;
  std::string name_space;
  std::string workload;
  std::string service;
  std::string version;  // Empty if it goes by each container's image.
  bool opted_out = false;
  bool has_finished = false;
  Requests requests;
  std::vector<Container> containers;  // Those that have started, with their previous runs.
};

struct PodPage {
  std::vector<Pod> pods;
  std::string resource_version;
  std::string next;  // Empty on the last page.
};
Result<PodPage> ParsePodPage(const std::string& json);

struct PodEvent {
  enum class Kind { kChanged, kDeleted, kBookmark, kError };
  Kind kind = Kind::kError;
  Pod pod;
  std::string resource_version;
};
Result<PodEvent> ParsePodEvent(std::string_view json);

}  // namespace pilotlight::kubernetes
