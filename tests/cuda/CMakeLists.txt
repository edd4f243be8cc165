add_executable(weft_cuda_test iterators.cu large.cu mixtures.cu products.cu quantized.c scratch.cu)
target_include_directories(weft_cuda_test SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# Later GPUs compile the PTX; the one real architecture shows that it assembles.
target_compile_options(weft_cuda_test PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-arch=sm_80>)
target_link_libraries(weft_cuda_test PRIVATE weft::weft weft_harness Threads::Threads)
add_dependencies(weft_cuda_test weft_cuda)
add_test(NAME cuda COMMAND weft_cuda_test)

# What GPUs other than Hopper run.
if(EXISTS /dev/nvidiactl)
  add_test(NAME cuda_as_sm_80 COMMAND weft_cuda_test)
  add_test(NAME conformance_as_sm_80 COMMAND weft_conformance --device cuda --cases 40)
  set_tests_properties(cuda_as_sm_80 conformance_as_sm_80 PROPERTIES ENVIRONMENT WEFT_CUDA_MAX_ARCH=80)
endif()
