# For the libraries that go into other people's programs, whose C library may be an old glibc or musl.
#
# Linking to today's glibc would demand 2.34 for the dl functions, and on arm64 glibc's own loader
# for the stack's guard. So the linker is shown a libdl that has these names, without a version.
# Every C library answers to libdl.so.2, and the loader then finds them wherever they are.

set(any_libc_source ${PROJECT_BINARY_DIR}/generated/any_libc.c)
file(CONFIGURE OUTPUT ${any_libc_source} CONTENT [[
void dladdr(void) {} void dlclose(void) {} void dlerror(void) {} void dlopen(void) {} void dlsym(void) {}
unsigned long __stack_chk_guard;
]])
add_library(any_libc SHARED ${any_libc_source})
target_compile_options(any_libc PRIVATE -fno-sanitize=all)
target_link_options(any_libc PRIVATE -fno-sanitize=all)
set_target_properties(any_libc PROPERTIES
  OUTPUT_NAME dl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/generated/any_libc)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Their helpers call __getauxval, which musl lacks.
  target_compile_options(any_libc INTERFACE -mno-outline-atomics)
endif()
