# The kernels for quantised weights. Their loops are unrolled in the source, so -O3 would only add
# to their size.
target_sources(weft_objects PRIVATE quantized/layout.c quantized/operands.c quantized/outer.c)

function(weft_add_quantized isa source)
  weft_add_kernels(${isa}_quantized quantized/${source} -DISA_NAME=${isa}
                   $<$<CONFIG:Release>:-O2> ${ARGN})
endfunction()

# Clang declines to unroll loops over vectors that the target lacks.
weft_add_quantized(generic generic.c $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
if(TARGET weft_avx2_f32)
  weft_add_quantized(avx2 x86.c ${avx2_flags})
  weft_add_quantized(avx2_vnni x86.c ${avx2_flags} -DHAS_VNNI)
  weft_add_quantized(avx512 x86.c ${avx512_flags})
  weft_add_quantized(avx512_vnni x86.c ${avx512_flags} -DHAS_VNNI)
  weft_add_quantized(amx amx.c ${avx512_flags} -DHAS_VNNI)
elseif(TARGET weft_neon_f32)
  weft_add_quantized(neon neon.c)
  weft_add_quantized(neon_dot neon.c -march=armv8.2-a+dotprod)
elseif(TARGET weft_rvv_f32)
  weft_add_quantized(rvv rvv.c -march=rv64gcv_zicbop -ffp-contract=on)
  weft_add_quantized(rvv_256 rvv.c -march=rv64gcv_zicbop_zvl256b -ffp-contract=on)
endif()
