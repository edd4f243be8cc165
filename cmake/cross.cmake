# What the toolchain files share. They set CMAKE_SYSTEM_PROCESSOR, a compiler and WEFT_QEMU_CPU.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER_TARGET ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)

# Debian's cross packages put the target's C library here. The host's libraries are of no use.
set(WEFT_TARGET_ROOT /usr/${CMAKE_C_COMPILER_TARGET} CACHE PATH "The target's lib and include")
list(APPEND CMAKE_FIND_ROOT_PATH ${WEFT_TARGET_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(WEFT_CUDA OFF CACHE BOOL "Build the back end for NVIDIA GPUs")
set(WEFT_XE OFF CACHE BOOL "Build the back end for Intel GPUs")

find_program(WEFT_QEMU NAMES qemu-${CMAKE_SYSTEM_PROCESSOR} qemu-${CMAKE_SYSTEM_PROCESSOR}-static)
if(WEFT_QEMU)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${WEFT_QEMU} -L ${WEFT_TARGET_ROOT} -cpu ${WEFT_QEMU_CPU})
endif()
