add_executable(weft_demo demo.c)
target_link_libraries(weft_demo PRIVATE weft::weft m)
add_test(NAME demo COMMAND weft_demo)

find_program(WEFT_CXX NAMES c++ clang++)
if(WEFT_CXX)
  add_test(NAME demo_as_cxx17
    COMMAND ${WEFT_CXX} -std=c++17 -Wall -Wextra -Wpedantic -Werror -fsyntax-only
            -I${PROJECT_SOURCE_DIR}/include -x c++ ${CMAKE_CURRENT_SOURCE_DIR}/demo.c)
endif()

# Linking it takes ScaLAPACK, so that is left to tests/python/test_examples.py.
add_library(weft_scalapack_example OBJECT scalapack.c)

add_subdirectory(kernels)
