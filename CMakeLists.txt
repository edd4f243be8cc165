cmake_minimum_required(VERSION 3.18)

file(STRINGS include/weft/weft.h version_line REGEX "define WEFT_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(weft VERSION ${version} LANGUAGES C
        DESCRIPTION "Matrix multiplication at the hardware's limit")

if(NOT CMAKE_INSTALL_LIBDIR AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_INSTALL_LIBDIR lib) # the same on every distribution
endif()
include(GNUInstallDirs)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(WEFT_TESTS "Build the tests, examples and benchmarks" ${top_level})
option(WEFT_PYTHON "Build the Python package" OFF)
option(WEFT_WERROR "Treat compiler warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(top_level AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build tree mirrors the installed one, so that back ends are found the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Contraction is off because results must not depend on which products a compiler fuses.
set(c_flags -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -ffp-contract=off)
if(WEFT_WERROR)
  list(APPEND c_flags -Werror)
endif()
if(WEFT_SANITIZE)
  list(APPEND c_flags -g -fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
add_compile_definitions(_GNU_SOURCE)

find_package(Threads REQUIRED)
include(cmake/opencl.cmake)
include(cmake/cuda.cmake)

enable_testing()
add_subdirectory(src)
include(cmake/install.cmake)
if(WEFT_PYTHON)
  add_subdirectory(python)
endif()

if(WEFT_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench/cpu)
  if(WEFT_XE)
    add_subdirectory(bench/xe)
  endif()
  add_subdirectory(examples)
  add_subdirectory(bench/models)
  if(WEFT_CUDA)
    add_subdirectory(bench/gpu)
  endif()
endif()
