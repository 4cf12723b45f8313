# The capture library alone, with a small stand-in for `pilotlight`, for a foreign architecture.

cmake_minimum_required(VERSION 3.25)
project(PilotlightGuest LANGUAGES C CXX)

# The folders of src/ find their files from here.
get_filename_component(PROJECT_SOURCE_DIR ../../../.. ABSOLUTE)
include(${PROJECT_SOURCE_DIR}/cmake/Toolchain.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Sanitizers.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Targets.cmake)

# Quick to compile, and still quick enough to emulate. Boost's headers suit any architecture.
set(CMAKE_CXX_FLAGS "-O1 -idirafter /usr/include")

foreach(folder base profile unwind symbols heap runtimes capture query)
  add_subdirectory(${PROJECT_SOURCE_DIR}/src/${folder} ${folder})
endforeach()

add_executable(pilotlight stand_in_main.cc)
target_link_libraries(pilotlight PRIVATE pilotlight_capture pilotlight_query)
