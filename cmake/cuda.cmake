# The WEFT_CUDA option, and the settings of all CUDA code.

# Each source names its own architectures, in a way that every version of CMake passes on.
set(CMAKE_CUDA_ARCHITECTURES OFF)

set(cuda_found OFF)
if(NOT DEFINED WEFT_CUDA OR WEFT_CUDA)
  # 12.5 is the first with cudaGetDriverEntryPointByVersion.
  find_package(CUDAToolkit 12.5 QUIET)
  find_program(WEFT_HOST_CXX NAMES g++ c++) # nvcc needs one
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND WEFT_HOST_CXX)
    if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
      set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "The CUDA compiler")
    endif()
    set(cuda_found ON)
  endif()
endif()
if(cuda_found AND NOT CMAKE_CROSSCOMPILING)
  option(WEFT_CUDA "Build the CUDA back end" ON)
else()
  option(WEFT_CUDA "Build the CUDA back end" OFF)
endif()

if(NOT WEFT_CUDA)
  return()
elseif(NOT cuda_found)
  message(FATAL_ERROR "WEFT_CUDA needs the CUDA toolkit, 12.5 or later, and a C++ compiler. "
                      "Set CUDAToolkit_ROOT to the toolkit's folder, or WEFT_CUDA to OFF.")
endif()

enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(cuda_flags -Xcompiler=-Wall,-Wextra -Xfatbin=-compress-all)
if(WEFT_WERROR)
  list(APPEND cuda_flags -Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")

# Later GPUs compile the PTX. It is sm_90's, since only that waits for an overlapping launch.
set(WEFT_CUDA_PORTABLE -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
                       -gencode=arch=compute_90,code=compute_90)
set(WEFT_CUDA_HOPPER -gencode=arch=compute_90a,code=sm_90a)
