add_executable(weft_conformance
  array.c call.c digests.c draw_features.c estimate.c fill.c generate.c groups.c guest.c
  hard_cases.c main.c memory.c packing.c probe.c random_checks.c reference.c report.c sums.c
  sweeps.c trial.c weights.c)
target_include_directories(weft_conformance PRIVATE ..)
target_link_libraries(weft_conformance PRIVATE weft::weft Threads::Threads m)

if(CMAKE_CROSSCOMPILING OR WEFT_SANITIZE)
  set(effort --cases 24 --scale 0.3)
endif()
set(WEFT_CONFORMANCE_OPTIONS "${effort}" CACHE STRING "Options that ctest gives weft_conformance")

# In parts, so that they share the cores, and first, as they take longest.
foreach(part 1 2 3 4)
  add_test(NAME conformance_${part}
           COMMAND weft_conformance --part ${part}/4 ${WEFT_CONFORMANCE_OPTIONS})
  set_tests_properties(conformance_${part} PROPERTIES COST 100)
endforeach()
