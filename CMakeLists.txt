cmake_minimum_required(VERSION 3.25)
project(ctxvc VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror=switch)
# GCC 12's field-sensitive points-to analysis is on at -O2, and can lose a store to a local
# variable through a pointer that was passed in a struct.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=max-fields-for-field-sensitive=0>)
add_link_options(-Wl,--as-needed)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

include(cmake/sanitizers.cmake)
include(cmake/libraries.cmake)
include(cmake/layers.cmake)
include(cmake/unity.cmake)
include(cmake/vocabulary.cmake)

add_subdirectory(base)
add_subdirectory(schemas)
add_subdirectory(messages)
add_subdirectory(storage)
add_subdirectory(engine)
add_subdirectory(inspector)
add_subdirectory(rpc)
add_subdirectory(cli)
add_subdirectory(packaging)

# Not part of the default target, so that a first build is short.
option(CTXVC_DEVELOPER "Define the tests and benchmarks" ON)
if(CTXVC_DEVELOPER)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

compile_all_by_folder(${PROJECT_SOURCE_DIR})
