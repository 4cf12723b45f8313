pilotlight_library(cli USES ${lower_layers})
set_property(SOURCE dispatch.cc PROPERTY COMPILE_DEFINITIONS PILOTLIGHT_VERSION="${PROJECT_VERSION}")

add_executable(pilotlight pilotlight_main.cc)
# Nothing refers to a command; each registers itself.
target_link_libraries(pilotlight PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,pilotlight_cli>)
set_target_properties(pilotlight PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS pilotlight)
