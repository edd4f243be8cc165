# The worker links no library that it times: it opens the one that race.py names.
add_executable(weft_race_worker worker/main.c worker/product.c worker/library.c worker/blas.c
                                worker/blocks.c worker/factor.c worker/ggml.c worker/libxsmm.c
                                worker/onednn.c worker/routines.c worker/weft.c)
target_include_directories(weft_race_worker PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                    ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft_race_worker PRIVATE ${CMAKE_DL_LIBS} m)

foreach(benchmark group_speed import_speed scaling)
  add_executable(weft_${benchmark} ${benchmark}.c)
  target_include_directories(weft_${benchmark} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weft_${benchmark} PRIVATE weft::weft m)
endforeach()

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING AND NOT WEFT_SANITIZE)
  add_library(faulty_blas MODULE tests/faulty_blas.c)
  set_target_properties(faulty_blas PROPERTIES C_VISIBILITY_PRESET default)
  add_test(NAME race COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/tests/test_race.py)
  set_tests_properties(race PROPERTIES
    ENVIRONMENT "WEFT_BUILD=${PROJECT_BINARY_DIR};FAULTY_BLAS=$<TARGET_FILE:faulty_blas>")
endif()
