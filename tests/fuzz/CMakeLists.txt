# run.sh builds the fuzzers. This target only puts their sources in compile_commands.json.
add_library(weft_fuzz_sources OBJECT EXCLUDE_FROM_ALL
  draw.c draw_call.c draw_weights.c npy.c products.c weights.c)
target_link_libraries(weft_fuzz_sources PRIVATE weft_harness weft_cli_parts)
