cmake_minimum_required(VERSION 3.18)
project(user C)

set(WEFT_URL unused) # FETCHCONTENT_SOURCE_DIR_WEFT takes its place
include(${SAMPLE})

foreach(library weft static)
  add_executable(with_${library} ../../package/user/main.c)
  target_link_libraries(with_${library} PRIVATE weft::${library})
endforeach()
