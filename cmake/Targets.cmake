# How a folder of src/ becomes targets.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Precompiled.cmake)

add_library(source_headers STATIC)
target_compile_definitions(source_headers PRIVATE ${library_checks})
pilotlight_precompile(source_headers)

if(PILOTLIGHT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  add_custom_target(unit_tests)

  add_library(test_flags INTERFACE)
  target_link_libraries(test_flags INTERFACE GTest::gmock rapidcheck)
  target_compile_definitions(test_flags INTERFACE ${library_checks})
  # Optimising the tests' own code would triple their build time and prove nothing.
  target_compile_options(test_flags INTERFACE -O0)
  add_executable(test_headers EXCLUDE_FROM_ALL)
  target_link_libraries(test_headers PRIVATE test_flags GTest::gtest_main)
  pilotlight_precompile(test_headers <gmock/gmock.h>)

  set(test_timeout 600)
  if(PILOTLIGHT_SANITIZE)
    set(test_timeout 1800)
  endif()
endif()
add_custom_target(benchmarks)

# pilotlight_library(NAME [USES folder...] [PACKAGES pkg-config-name...] [LINKS library...]
#                    [TEST_USES folder...])
#
# Makes the library pilotlight_NAME from the .cc files in and below the current folder, but for:
#   *_test.cc, and all of testing/   the program NAME_test, with GoogleTest's main unless
#                                    testing/main.cc exists
#   *_bench.cc                       one program each, built by the target `benchmarks`
#   *_fuzz.cc                        built by tools/fuzz.py; listed here only for the linter
#   *_main.cc                        left to the folder's own rules
function(pilotlight_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PACKAGES;LINKS;TEST_USES")
  list(TRANSFORM arg_USES PREPEND pilotlight_)
  list(TRANSFORM arg_TEST_USES PREPEND pilotlight_)

  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cc)
  set(test_pattern "_test\\.cc$|(^|/)testing/")
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX ${test_pattern})
  set(benches ${sources})
  list(FILTER benches INCLUDE REGEX "_bench\\.cc$")
  set(fuzzers ${sources})
  list(FILTER fuzzers INCLUDE REGEX "_fuzz\\.cc$")
  list(FILTER sources EXCLUDE REGEX "${test_pattern}|_(bench|fuzz|main)\\.cc$")

  add_library(pilotlight_${name} STATIC ${sources})
  target_include_directories(pilotlight_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(pilotlight_${name} PUBLIC ${arg_USES} ${arg_LINKS})
  target_compile_definitions(pilotlight_${name} PUBLIC ${library_checks})
  target_precompile_headers(pilotlight_${name} REUSE_FROM source_headers)
  foreach(package ${arg_PACKAGES})
    pkg_check_modules(${package} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${package})
    # Only the libraries: some packages' flags set an older language standard.
    target_link_libraries(pilotlight_${name} PUBLIC ${${package}_LINK_LIBRARIES})
  endforeach()

  if(fuzzers)
    add_library(${name}_fuzzers OBJECT EXCLUDE_FROM_ALL ${fuzzers})
    target_link_libraries(${name}_fuzzers PRIVATE pilotlight_${name})
  endif()

  foreach(bench ${benches})
    get_filename_component(program ${bench} NAME_WE)
    add_executable(${program} EXCLUDE_FROM_ALL ${bench})
    target_link_libraries(${program} PRIVATE pilotlight_${name} ${arg_TEST_USES})
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
    add_dependencies(benchmarks ${program})
  endforeach()

  if(PILOTLIGHT_TESTS AND tests)
    add_executable(${name}_test EXCLUDE_FROM_ALL ${tests})
    target_link_libraries(${name}_test PRIVATE pilotlight_${name} ${arg_TEST_USES} test_flags)
    if(NOT "testing/main.cc" IN_LIST tests)
      target_link_libraries(${name}_test PRIVATE GTest::gtest_main)
    endif()
    target_precompile_headers(${name}_test REUSE_FROM test_headers)
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT ${test_timeout})
    add_dependencies(unit_tests ${name}_test)
  endif()
endfunction()
