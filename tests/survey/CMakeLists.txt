add_executable(weft_survey survey.c)
target_include_directories(weft_survey PRIVATE ..)
target_link_libraries(weft_survey PRIVATE weft::weft)
