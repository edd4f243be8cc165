add_executable(weft_xe_race race.c)
target_link_libraries(weft_xe_race PRIVATE weft::weft weft_xe_parts)
add_dependencies(weft_xe_race weft_xe)
