target_sources(weft_objects PRIVATE
  backend.c cgroup.c complex.c copy.c cost.c driver.c engine.c epilogue.c lookahead.c machine.c
  measure.c parallel.c pool.c reserve.c schedule.c scratch.c share.c tiny.c tiny_complex.c
  triangle.c groups.c weights.c generic/isas.c)

# Compiles an ISA's routines once for each accumulator type, as NAME_f32 and NAME_f64. Only these
# objects get the ISA's flags, so one binary runs on every CPU of its architecture.
function(weft_add_isa name source)
  foreach(bits 32 64)
    set(target weft_${name}_f${bits})
    add_library(${target} OBJECT ${source})
    target_link_libraries(${target} PRIVATE weft_internal)
    target_compile_definitions(${target} PRIVATE REAL_BITS=${bits} ROUTINES_NAME=${name}_f${bits})
    target_compile_options(${target} PRIVATE ${ARGN})
    target_sources(weft PRIVATE $<TARGET_OBJECTS:${target}>)
    target_sources(weft_static PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

weft_add_isa(generic generic/generic.c)
weft_add_isa(generic_fma generic/generic.c -DGENERIC_FUSED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  target_sources(weft_objects PRIVATE x86/isas.c)
  weft_add_isa(avx2 x86/avx2.c -mavx2 -mfma)
  weft_add_isa(avx512 x86/avx512.c -mavx512f -mavx512dq -mavx512vl -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_sources(weft_objects PRIVATE arm/isas.c)
  weft_add_isa(neon arm/neon.c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "riscv64")
  include(riscv/riscv.cmake)
else()
  target_sources(weft_objects PRIVATE generic/no_vector_isas.c)
endif()
