add_library(weft_harness STATIC support/harness.c)
target_include_directories(weft_harness PUBLIC .)

add_subdirectory(cli)
add_subdirectory(conformance)
add_subdirectory(contract)
add_subdirectory(blas)
add_subdirectory(xe)
if(NOT WEFT_SANITIZE) # a user's program would need the sanitizer's runtime too
  add_subdirectory(package)
endif()
if(WEFT_CUDA)
  add_subdirectory(cuda)
endif()
