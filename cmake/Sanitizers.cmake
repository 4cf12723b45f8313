# What PILOTLIGHT_SANITIZE changes. The presets use Clang: with GCC 12, reports of undefined
# behaviour ignore log_path beside the address sanitizer, and the build takes twice as long.

if(PILOTLIGHT_SANITIZE)
  add_compile_options(-fsanitize=${PILOTLIGHT_SANITIZE} -fno-sanitize-recover=all
    -O1 -g1 -fno-omit-frame-pointer
    -w)  # The release build answers for warnings.
  add_link_options(-fsanitize=${PILOTLIGHT_SANITIZE})
  set(library_checks _GLIBCXX_ASSERTIONS)
  unset(CMAKE_CXX_COMPILER_LAUNCHER)  # Clang refuses a precompiled header from another build.
endif()
