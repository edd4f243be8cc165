# Cross-builds for 64-bit RISC-V Linux: cmake -B build-riscv --toolchain cmake/riscv64.cmake
# It uses the first compiler below that is installed, or the one that -DCMAKE_C_COMPILER names.
# Those with a version in their name have the vector intrinsics. ctest runs under QEMU.
set(CMAKE_SYSTEM_PROCESSOR riscv64)
if(NOT CMAKE_C_COMPILER)
  find_program(CMAKE_C_COMPILER REQUIRED NAMES
    clang-19 clang-20 clang-21 clang-22 clang-18 clang-17 riscv64-linux-gnu-gcc-15
    riscv64-linux-gnu-gcc-14 clang riscv64-linux-gnu-gcc)
endif()
set(WEFT_QEMU_CPU rv64,v=true,vext_spec=v1.0,vlen=256,rvv_ta_all_1s=true,rvv_ma_all_1s=true
    CACHE STRING "The CPU that QEMU emulates for the tests")
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)
