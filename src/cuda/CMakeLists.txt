set(portable_kernels
  kernels/copy.cu kernels/fma.cu kernels/fma_quantized.cu kernels/fma_thin.cu kernels/mma_8bit.cu
  kernels/mma_quantized.cu kernels/plain_int8.cu kernels/probes.cu kernels/reduce.cu
  kernels/reorder.cu kernels/thin.cu kernels/wmma.cu kernels/zero_points.cu)
set(hopper_kernels
  kernels/dmma.cu kernels/hopper_probes.cu kernels/hopper_quantized.cu kernels/wgmma_8bit.cu
  kernels/wgmma_large.cu kernels/wgmma_small.cu)
set_source_files_properties(${portable_kernels} PROPERTIES COMPILE_OPTIONS "${WEFT_CUDA_PORTABLE}")
set_source_files_properties(${hopper_kernels} PROPERTIES COMPILE_OPTIONS "${WEFT_CUDA_HOPPER}")

add_library(weft_cuda MODULE ${portable_kernels} ${hopper_kernels}
  backend.c code_layout.c cost.c gpu.c grid.c kernels.c measure.c orientation.c packing.c product.c
  quantized.c quantized_cost.c quantized_launch.c run.c staging.c wgmma_launch.c zero_points.c)
target_include_directories(weft_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(weft_cuda PRIVATE weft_internal m)
target_link_options(weft_cuda PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:--as-needed")
install(TARGETS weft_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
