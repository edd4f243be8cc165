# Like the contract tests, with the library's requests for memory routed through supply.c.
add_executable(weft_gemm_test gemm.c sample.c ../contract/fixtures.c ../contract/supply.c)
target_link_libraries(weft_gemm_test PRIVATE weft_harness weft_static Threads::Threads m)
get_target_property(wrapping weft_contract LINK_OPTIONS)
target_link_options(weft_gemm_test PRIVATE ${wrapping})
string(COMPARE EQUAL "${WEFT_SANITIZE}${CMAKE_CROSSCOMPILING_EMULATOR}" "" runs_natively)
target_compile_definitions(weft_gemm_test PRIVATE RUNS_NATIVELY=${runs_natively})
add_test(NAME gemm COMMAND weft_gemm_test)

add_executable(weft_blas_test interface.c)
target_link_libraries(weft_blas_test PRIVATE weft_harness weft_blas Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(weft_blas_test PRIVATE RUNS_NATIVELY=${runs_natively})
add_test(NAME blas COMMAND weft_blas_test)

if(runs_natively) # a sanitizer's runtime would have to be preloaded first
  add_executable(weft_blas_caller caller.c)
  target_link_libraries(weft_blas_caller PRIVATE ${CMAKE_DL_LIBS})
  add_test(NAME run COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/run.sh $<TARGET_FILE:weft_cli>
                            $<TARGET_FILE:weft_blas_caller>)
endif()
