# One example of each building block: see docs/kernels.md.

# weft_add_example(TEST SOURCE ARGUMENT...)
function(weft_add_example test source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(weft_example_${name} ${source})
  target_include_directories(weft_example_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  add_test(NAME ${test} COMMAND weft_example_${name} ${ARGN})
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

weft_add_example(example_layouts layouts.c)
weft_add_example(example_primitive primitive.c)
target_link_libraries(weft_example_primitive PRIVATE weft::weft)

if(WEFT_CUDA)
  foreach(name wmma reorder)
    weft_add_example(cuda_example_${name} ${name}.cu)
    target_compile_options(weft_example_${name} PRIVATE -arch=sm_80)
  endforeach()
endif()

if(WEFT_XE)
  find_library(WEFT_OPENCL_LOADER NAMES OpenCL libOpenCL.so.1)
endif()
if(WEFT_XE AND WEFT_OPENCL_LOADER)
  weft_add_example(xe_example xe_tile.c
                   ${CMAKE_CURRENT_SOURCE_DIR}/xe_tile.cl ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(weft_example_xe_tile SYSTEM PRIVATE ${WEFT_OPENCL_INCLUDE_DIR})
  target_link_libraries(weft_example_xe_tile PRIVATE ${WEFT_OPENCL_LOADER})
endif()
