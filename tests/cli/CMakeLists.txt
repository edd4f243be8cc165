add_executable(weft_cli_test check.c command.c npy.c npy_files.c)
target_link_libraries(weft_cli_test PRIVATE weft_harness weft_cli_parts)
string(JOIN " " emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
target_compile_definitions(weft_cli_test PRIVATE
  EMULATOR="${emulator}" WEFT_COMMAND="$<TARGET_FILE:weft_cli>")
add_dependencies(weft_cli_test weft_cli)
add_test(NAME command COMMAND weft_cli_test)

find_program(WEFT_TEST_PYTHON python3)
if(WEFT_TEST_PYTHON AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME command_against_numpy
           COMMAND ${WEFT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/against_numpy.py)
  set_tests_properties(command_against_numpy PROPERTIES
    ENVIRONMENT "WEFT_COMMAND=$<TARGET_FILE:weft_cli>" SKIP_RETURN_CODE 77)
endif()
