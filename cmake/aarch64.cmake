# Cross-builds for 64-bit Arm Linux: cmake -B build-arm --toolchain cmake/aarch64.cmake
# It uses the cross GCC, or the Clang that -DCMAKE_C_COMPILER names. ctest runs under QEMU.
set(CMAKE_SYSTEM_PROCESSOR aarch64)
if(NOT CMAKE_C_COMPILER)
  set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
endif()
set(WEFT_QEMU_CPU cortex-a53 CACHE STRING "The CPU that QEMU emulates for the tests")
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)
