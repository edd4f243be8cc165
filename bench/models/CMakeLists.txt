add_executable(weft_one_call one_call.c)
target_link_libraries(weft_one_call PRIVATE weft::weft)
