set(checks install exports dependencies size)
if(NOT CMAKE_CROSSCOMPILING)
  list(APPEND checks command cmake pkg_config static cxx17 dlpack other_version)
endif()

foreach(backend cuda xe blas)
  if(TARGET weft_${backend})
    string(APPEND optional_files " ${CMAKE_INSTALL_LIBDIR}/libweft_${backend}.so")
  endif()
endforeach()

set(environment
  BUILD=${PROJECT_BINARY_DIR} SCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch
  LIBDIR=${CMAKE_INSTALL_LIBDIR} OPTIONAL_FILES=${optional_files} CMAKE=${CMAKE_COMMAND}
  CC=${CMAKE_C_COMPILER} NM=${CMAKE_NM} OBJDUMP=${CMAKE_OBJDUMP} STRIP=${CMAKE_STRIP})

foreach(check ${checks})
  add_test(NAME package_${check} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check})
  set_tests_properties(package_${check} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
  if(check STREQUAL install)
    set_tests_properties(package_${check} PROPERTIES FIXTURES_SETUP installed)
  else()
    set_tests_properties(package_${check} PROPERTIES FIXTURES_REQUIRED installed)
  endif()
endforeach()
