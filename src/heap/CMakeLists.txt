# Other folders use only protocol.h.
add_library(pilotlight_heap INTERFACE)

add_library(heap_preload MODULE
  live_table.cc malloc.cc marker.cc mmap.cc new_delete.cc next.cc python.cc python_reuse.cc
  sampler.cc)
target_include_directories(heap_preload PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Any other model of thread-local storage may call malloc.
target_compile_options(heap_preload PRIVATE
  -O2 -ftls-model=initial-exec -fvisibility=hidden -fno-plt -fno-builtin -fno-exceptions -fno-rtti
  -fasynchronous-unwind-tables -fno-sanitize=all)
if(PILOTLIGHT_SANITIZE MATCHES undefined)
  # It goes into programs that have no sanitizer's runtime, but a trap needs none. The check of
  # a function's type reads the bytes before it, and nothing is mapped before the breakpoint page.
  target_compile_options(heap_preload PRIVATE
    -fsanitize=undefined -fsanitize-trap=undefined -fno-sanitize=function)
endif()
target_link_options(heap_preload PRIVATE -fno-sanitize=all LINKER:-z,defs LINKER:-z,nodelete)
target_link_libraries(heap_preload PRIVATE any_libc)
# Linked as C, so that it needs libc alone.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(heap_preload PROPERTIES
  OUTPUT_NAME pilotlight-heap LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINKER_LANGUAGE C
  SKIP_BUILD_RPATH ON)
add_dependencies(pilotlight_heap heap_preload)
