# Everything but main, so that tests and fuzzers can link the parts.
add_library(weft_cli_parts STATIC
  arguments.c array.c bench.c check.c explain.c info.c matmul.c message.c npy_header.c npy_read.c
  npy_write.c output_file.c product.c random_blocks.c run.c synthetic.c)
target_include_directories(weft_cli_parts INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(weft_cli_parts PUBLIC weft::weft m ${CMAKE_DL_LIBS})

add_executable(weft_cli main.c)
target_link_libraries(weft_cli PRIVATE weft_cli_parts)
add_dependencies(weft_cli weft_blas)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS weft_cli)
