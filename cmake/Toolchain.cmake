# Language level, warnings and build speed-ups, for every target.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Assertions stay on: they guard against our own bugs, and none is on a hot path.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

add_compile_options(
  -Wall -Wextra -Wshadow -Werror
  -Wno-missing-field-initializers  # Designated initialisers leave defaults out on purpose.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>  # GCC 12 misfires on std::string (its bug 105329).
  -fstack-protector-strong -ffunction-sections -fdata-sections
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
add_link_options(LINKER:--gc-sections LINKER:--as-needed LINKER:-z,relro LINKER:-z,now)

find_program(CCACHE ccache)
if(CCACHE)
  # Without the sloppiness, it keeps nothing that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold)
endif()
