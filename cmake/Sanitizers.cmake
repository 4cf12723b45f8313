# What PILOTLIGHT_SANITIZE changes. The presets use Clang: with GCC 12, reports of undefined
# behaviour ignore log_path beside the address sanitizer, and the build takes twice as long.

if(PILOTLIGHT_SANITIZE)
  add_compile_options(-fsanitize=${PILOTLIGHT_SANITIZE} -fno-sanitize-recover=all
    -O1 -g1 -fno-omit-frame-pointer
    -w)  # The release build answers for warnings.
  add_link_options(-fsanitize=${PILOTLIGHT_SANITIZE})
  unset(CMAKE_CXX_COMPILER_LAUNCHER)  # ccache does not keep what uses a precompiled header.
endif()

set(common_headers
  <algorithm> <array> <atomic> <charconv> <chrono> <cmath> <condition_variable> <deque> <expected>
  <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span> <string>
  <thread> <unordered_map> <vector> <boost/unordered/unordered_flat_map.hpp> <fmt/core.h>)

# pilotlight_sanitize(TARGET [HEADER...])
#
# Adds the standard library's own checks, and precompiles the system's headers, which would
# otherwise take most of the build's time.
function(pilotlight_sanitize target)
  if(PILOTLIGHT_SANITIZE)
    target_compile_definitions(${target} PUBLIC _GLIBCXX_ASSERTIONS)
    set(headers ${common_headers} ${ARGN})
    list(TRANSFORM headers REPLACE "^<(.*)>$" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
    target_precompile_headers(${target} PRIVATE ${headers})
  endif()
endfunction()
