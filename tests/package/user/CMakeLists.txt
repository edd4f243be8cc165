# A user's project. It takes weft from WEFT_URL if that is given, and otherwise as installed.
cmake_minimum_required(VERSION 3.18)
project(user LANGUAGES C)

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED)
endif()

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE weft::weft)
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE weft::static)
