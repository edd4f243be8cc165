# The static library, so that the linker can route its requests for memory and threads to supply.c.
add_executable(weft_contract
  abi.c errors.c fixtures.c floating_point.c groups.c integers.c large.c layout.c narrow.c
  narrow_kernels.c overlap.c quantized.c scaling.c scarcity.c settings.c shortcut.c supply.c
  threads.c)
target_link_libraries(weft_contract PRIVATE weft_harness weft_static Threads::Threads
                                            ${CMAKE_DL_LIBS} m)
foreach(function malloc calloc realloc aligned_alloc posix_memalign mmap pthread_create)
  target_link_options(weft_contract PRIVATE LINKER:--wrap=${function})
endforeach()
string(COMPARE EQUAL "${WEFT_SANITIZE}${CMAKE_CROSSCOMPILING_EMULATOR}" "" runs_natively)
target_compile_definitions(weft_contract PRIVATE
  SHARED_LIBRARY="$<TARGET_FILE:weft>" RUNS_NATIVELY=${runs_natively})
add_dependencies(weft_contract weft)
add_test(NAME contract COMMAND weft_contract)

add_executable(weft_cgroup_test cgroup.c ${PROJECT_SOURCE_DIR}/src/cpu/cgroup.c)
target_include_directories(weft_cgroup_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft_cgroup_test PRIVATE weft_harness)
add_test(NAME cgroup COMMAND weft_cgroup_test)
