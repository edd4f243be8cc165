if(NOT TARGET CUDA::cublasLt OR NOT EXISTS "${CUDA_cublasLt_LIBRARY}")
  message(STATUS "weft_gpu_race is not built: the CUDA toolkit has no cuBLASLt")
  return()
endif()

add_executable(weft_gpu_race contest.cu entrant.c lap.c peer.c race.c weights.c)
set_source_files_properties(contest.cu PROPERTIES COMPILE_OPTIONS "${WEFT_CUDA_PORTABLE}")
target_link_libraries(weft_gpu_race PRIVATE weft::weft CUDA::cublasLt m)
add_dependencies(weft_gpu_race weft_cuda)
