# The system's headers would take over a third of the build's time, so they are compiled once.

set(common_headers
  <algorithm> <array> <atomic> <charconv> <chrono> <cmath> <condition_variable> <deque> <expected>
  <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span> <string>
  <thread> <unordered_map> <vector> <boost/unordered/unordered_flat_map.hpp> <fmt/core.h>)

# pilotlight_precompile(TARGET [HEADER...])
#
# Gives TARGET the common headers and these, for targets with the same flags to reuse.
function(pilotlight_precompile target)
  set(empty ${PROJECT_BINARY_DIR}/generated/empty.cc)
  file(CONFIGURE OUTPUT ${empty} CONTENT "")
  target_sources(${target} PRIVATE ${empty})
  target_precompile_headers(${target} PRIVATE ${common_headers} ${ARGN})
endfunction()
