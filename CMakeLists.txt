cmake_minimum_required(VERSION 3.25)
project(Pilotlight VERSION 0.1.0 LANGUAGES C CXX)

option(PILOTLIGHT_TESTS "Build the unit tests" ON)
set(PILOTLIGHT_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Targets.cmake)
include(cmake/AnyLibc.cmake)

# Lowest layer first: a folder may link only to those before it.
foreach(folder base terminal profile unwind symbols heap labels runtimes capture query analysis formats page
               reports net kubernetes store remote server daemon cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
    list(APPEND lower_layers ${folder})
  endif()
endforeach()

include(cmake/Install.cmake)
