target_sources(weft_objects PRIVATE
  backend.c cgroup.c complex.c complex_dot.c copy.c cost.c driver.c engine.c epilogue.c groups.c
  lookahead.c machine.c measure.c on_stack.c parallel.c pool.c reserve.c scheduler.c scratch.c
  share.c shortcut.c sweep.c tiny.c triangle.c weights.c generic/isas.c generic/narrow.c
  narrow/blocking.c narrow/fp8.c narrow/lines.c narrow/list.c narrow/nest.c narrow/panels.c
  narrow/row_sums.c narrow/zero_points.c)

# Only these objects get an ISA's flags, so one binary runs on every CPU of its architecture.
function(weft_add_object target source)
  add_library(${target} OBJECT ${source})
  target_link_libraries(${target} PRIVATE weft_internal)
  target_compile_options(${target} PRIVATE ${ARGN})
  target_sources(weft PRIVATE $<TARGET_OBJECTS:${target}>)
  target_sources(weft_static PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# Compiles an ISA's routines once for each accumulator type, as NAME_f32 and NAME_f64.
function(weft_add_isa name source)
  foreach(bits 32 64)
    weft_add_object(weft_${name}_f${bits} ${source}
                    -DREAL_BITS=${bits} -DROUTINES_NAME=${name}_f${bits} ${ARGN})
  endforeach()
endfunction()

# Compiles narrow kernels, over an f32 vocabulary.
function(weft_add_kernels name source)
  weft_add_object(weft_${name} ${source} -DREAL_BITS=32 ${ARGN})
endfunction()

weft_add_isa(generic generic/generic.c)
weft_add_isa(generic_fma generic/generic.c -DGENERIC_FUSED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c)
  target_sources(weft_objects PRIVATE x86/isas.c)
  weft_add_object(weft_amx x86/amx.c -mprfchw)
  weft_add_isa(avx2 x86/avx2.c ${avx2_flags})
  weft_add_isa(avx512 x86/avx512.c ${avx512_flags})
  weft_add_kernels(avx2_narrow x86/narrow.c ${avx2_flags})
  weft_add_kernels(avx512_narrow x86/narrow.c ${avx512_flags})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_sources(weft_objects PRIVATE arm/isas.c)
  weft_add_isa(neon arm/neon.c)
  # GCC's first scheduler hoists loads until the sums spill.
  set(keep_order $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
  weft_add_kernels(neon_narrow arm/narrow.c ${keep_order})
  weft_add_kernels(neon_dot arm/dot_product.c ${keep_order} -march=armv8.2-a+dotprod)
  weft_add_kernels(neon_matrix arm/matrix.c ${keep_order} -march=armv8.2-a+i8mm+bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "riscv64")
  include(riscv/riscv.cmake)
else()
  target_sources(weft_objects PRIVATE generic/no_vector_isas.c)
endif()

include(quantized/quantized.cmake)
