# The static library, so that the linker can route its requests for memory and threads to supply.c.
add_executable(weft_contract
  abi.c amx.c choices.c crowd.c deep.c errors.c families.c far.c faults.c fixtures.c
  floating_point.c groups.c integers.c large.c layout.c narrow_kernels.c overlap.c quantized.c
  scaling.c scarcity.c scratch.c settings.c shortcut.c supply.c threads.c $<TARGET_OBJECTS:weft_blas>
  $<TARGET_OBJECTS:weft_blas_s32>)
target_link_libraries(weft_contract PRIVATE weft_harness weft_static Threads::Threads
                                            ${CMAKE_DL_LIBS} m)
foreach(function malloc calloc realloc aligned_alloc posix_memalign free mmap pthread_atfork
                 pthread_create)
  target_link_options(weft_contract PRIVATE LINKER:--wrap=${function})
endforeach()
string(COMPARE EQUAL "${WEFT_SANITIZE}${CMAKE_CROSSCOMPILING_EMULATOR}" "" runs_natively)
target_compile_definitions(weft_contract PRIVATE
  SHARED_LIBRARY="$<TARGET_FILE:weft>" RUNS_NATIVELY=${runs_natively}
  IS_EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING}>)
add_dependencies(weft_contract weft)
add_test(NAME contract COMMAND weft_contract)

add_executable(weft_huge_test huge.c fixtures.c)
target_link_libraries(weft_huge_test PRIVATE weft_harness weft Threads::Threads m)

add_executable(weft_cgroup_test cgroup.c ${PROJECT_SOURCE_DIR}/src/cpu/cgroup.c)
target_include_directories(weft_cgroup_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft_cgroup_test PRIVATE weft_harness)
add_test(NAME cgroup COMMAND weft_cgroup_test)

add_executable(weft_quota_test quota.c ${PROJECT_SOURCE_DIR}/src/cpu/machine.c)
target_link_libraries(weft_quota_test PRIVATE weft_harness weft_internal)
target_link_options(weft_quota_test PRIVATE LINKER:--wrap=sched_getaffinity)
add_test(NAME quota COMMAND weft_quota_test)

if(NOT WEFT_SANITIZE)
  add_test(NAME never_exits COMMAND ${CMAKE_NM} -D --undefined-only $<TARGET_FILE:weft>
    $<TARGET_FILE:weft_blas> $<$<BOOL:${WEFT_XE}>:$<TARGET_FILE_DIR:weft>/libweft_xe.so>
    COMMAND_EXPAND_LISTS)
  set_tests_properties(never_exits PROPERTIES FAIL_REGULAR_EXPRESSION
                       " (abort|_?exit|__assert_fail|raise|puts|printf|stdout)[@\n]")
endif()
