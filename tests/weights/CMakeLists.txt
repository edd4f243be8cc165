add_executable(weft_weights_test definitions.c import.c quantize.c refusals.c samples.c
                                 ../contract/fixtures.c)
target_link_libraries(weft_weights_test PRIVATE weft_harness weft m)
add_test(NAME weights COMMAND weft_weights_test)
