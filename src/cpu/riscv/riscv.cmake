# Adds the RVV kernels, if the compiler has the intrinsics.
include(CheckCSourceCompiles)
include(CMakePushCheckState)

# Zicbop's prefetches are encoded as hints, which a core without them ignores.
set(rvv_flags -march=rv64gcv_zicbop)

cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_FLAGS ${rvv_flags})
check_c_source_compiles([[
  #include <riscv_vector.h>
  #if __riscv_v_intrinsic < 12000
  #error "these intrinsics predate segment loads as tuples"
  #endif
  int main(void) { return (int)__riscv_vsetvlmax_e32m1(); }
]] WEFT_HAS_RVV_INTRINSICS)
cmake_pop_check_state()

if(WEFT_HAS_RVV_INTRINSICS)
  target_sources(weft_objects PRIVATE riscv/isas.c)
  weft_add_kernels(rvv_bf16 riscv/bf16.c ${rvv_flags})
  weft_add_kernels(rvv_int8 riscv/int8.c ${rvv_flags})
  weft_add_kernels(rvv_zvfh riscv/zvfh.c ${rvv_flags}_zvfh)
  # The main loop's order is written for in-order cores. Left to themselves, compilers put each
  # addition just before the load that needs it, which costs a fifth of a SpacemiT X60's rate.
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    list(APPEND rvv_flags "SHELL:-mllvm -disable-lsr")
  else()
    list(APPEND rvv_flags -fno-ivopts -fno-schedule-insns -fno-schedule-insns2)
  endif()
  weft_add_isa(rvv riscv/rvv.c ${rvv_flags})
else()
  message(WARNING
    "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION} lacks the RISC-V vector intrinsics, so "
    "weft will use portable C, which is several times slower on a CPU with V. For the vector "
    "kernels, configure a fresh folder with CC set to Clang 17, GCC 14 or later.")
  target_sources(weft_objects PRIVATE generic/no_vector_isas.c)
endif()
