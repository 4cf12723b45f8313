# Bundles web/ and embeds it in a library. ./dev installs the modules that this needs.

find_program(NODE node REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(page ${PROJECT_BINARY_DIR}/page)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
list(FILTER web_sources EXCLUDE REGEX "\\.test\\.js$")

add_custom_command(
  OUTPUT ${page}/assets.o
  COMMAND ${NODE} ${web}/build.js ${page}
  COMMAND ${CMAKE_C_COMPILER} -c -Wa,-I${page} ${CMAKE_CURRENT_LIST_DIR}/assets.S -o ${page}/assets.o
  DEPENDS ${web_sources} ${web}/build.js ${web}/package-lock.json ${CMAKE_CURRENT_LIST_DIR}/assets.S
  COMMENT "Bundling the web page"
  VERBATIM)
add_library(pilotlight_page STATIC ${page}/assets.o)
set_target_properties(pilotlight_page PROPERTIES LINKER_LANGUAGE C)
