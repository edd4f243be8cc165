# The Makefile passes this as CMAKE_PROJECT_INCLUDE. Unlike -DWEFT_CUDA=OFF it leaves nothing in the
# cache, so a later plain `cmake -B build` has its usual defaults.
set(WEFT_CUDA OFF)
set(WEFT_XE OFF)
unset(CMAKE_PROJECT_INCLUDE CACHE)
