cmake_minimum_required(VERSION 3.18)
project(user LANGUAGES C)

find_package(weft REQUIRED)
add_executable(user main.c)
target_link_libraries(user PRIVATE weft::weft)
