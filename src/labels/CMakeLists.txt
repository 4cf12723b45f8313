# libpilotlight-labels.so: include/pilotlight/labels.h for languages that cannot include it.
add_library(pilotlight_labels INTERFACE)

add_library(labels_library MODULE library.cc)
target_include_directories(labels_library PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(labels_library PRIVATE -O2 -fno-exceptions -fno-rtti -fno-sanitize=all)
target_link_options(labels_library PRIVATE -fno-sanitize=all LINKER:-z,nodelete)
target_link_libraries(labels_library PRIVATE any_libc)
# Linked as C, so that it needs libc alone.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(labels_library PROPERTIES
  OUTPUT_NAME pilotlight-labels LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINKER_LANGUAGE C
  SKIP_BUILD_RPATH ON)
add_dependencies(pilotlight_labels labels_library)
