pilotlight_library(cli USES ${lower_layers})

set(version_file ${CMAKE_CURRENT_BINARY_DIR}/version.cc)
add_custom_target(version
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${version_file} -P ${PROJECT_SOURCE_DIR}/cmake/WriteVersion.cmake
  BYPRODUCTS ${version_file}
  COMMENT "Noting the commit"
  VERBATIM)
target_sources(pilotlight_cli PRIVATE ${version_file})

add_executable(pilotlight pilotlight_main.cc relative_loader_main.cc)
set_source_files_properties(relative_loader_main.cc PROPERTIES
  COMPILE_OPTIONS "-ffreestanding;-fno-stack-protector;-fno-sanitize=all")
target_link_options(pilotlight PRIVATE LINKER:--undefined=pilotlight_relative_start)
# Nothing refers to a command; each registers itself.
target_link_libraries(pilotlight PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,pilotlight_cli>)
set_target_properties(pilotlight PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
