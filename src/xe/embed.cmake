# cmake -DINPUT=x.cl -DOUTPUT=x.c -DNAME=x_source -DINCLUDE_DIR=include -P embed.cmake
# Writes an OpenCL C file as a C string, with its own and weft's headers in place of their includes.
cmake_minimum_required(VERSION 3.18)

function(read_with_includes path result)
  file(READ ${path} text)
  get_filename_component(folder ${path} DIRECTORY)
  while(text MATCHES "\n#include (\"([^\"]+)\"|<(weft/[^>]+)>)")
    set(line "${CMAKE_MATCH_0}")
    if(CMAKE_MATCH_2)
      read_with_includes(${folder}/${CMAKE_MATCH_2} included)
    else()
      read_with_includes(${INCLUDE_DIR}/${CMAKE_MATCH_3} included)
    endif()
    string(REPLACE "${line}" "\n${included}" text "${text}")
  endwhile()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

read_with_includes(${INPUT} text)
string(HEX "${text}" digits)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE ${OUTPUT} "const char ${NAME}[] = {${bytes}0};\n")
