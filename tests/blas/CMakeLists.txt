# Like the contract tests, with the library's requests for memory routed through supply.c.
add_executable(weft_gemm_test gemm.c sample.c ../contract/fixtures.c ../contract/supply.c)
target_link_libraries(weft_gemm_test PRIVATE weft_harness weft_static Threads::Threads m)
get_target_property(wrapping weft_contract LINK_OPTIONS)
target_link_options(weft_gemm_test PRIVATE ${wrapping})
string(COMPARE EQUAL "${WEFT_SANITIZE}${CMAKE_CROSSCOMPILING_EMULATOR}" "" runs_natively)
target_compile_definitions(weft_gemm_test PRIVATE RUNS_NATIVELY=${runs_natively})
add_test(NAME gemm COMMAND weft_gemm_test)
