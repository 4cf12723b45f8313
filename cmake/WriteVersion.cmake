# Run at every build, with SOURCE, VERSION and OUTPUT set. OUTPUT is rewritten only when the commit
# has changed, and nothing includes it, so a commit costs one small file and the link.

set(commit unknown)
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git rev-parse --short=12 HEAD WORKING_DIRECTORY ${SOURCE}
    RESULT_VARIABLE failed OUTPUT_VARIABLE head OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  execute_process(COMMAND git --no-optional-locks status --porcelain --untracked-files=no
    WORKING_DIRECTORY ${SOURCE} OUTPUT_VARIABLE changes ERROR_QUIET)
  if(NOT failed)
    set(commit ${head})
    if(changes)
      string(APPEND commit -modified)
    endif()
  endif()
endif()

file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "cli/usage/version.h"

std::string_view pilotlight::Version() { return "@VERSION@"; }
std::string_view pilotlight::Commit() { return "@commit@"; }
]])
