# The worker links no library that it times: it opens the one that race.py names.
add_executable(weft_race_worker worker/main.c worker/product.c worker/library.c worker/blas.c
                                worker/libxsmm.c worker/onednn.c worker/weft.c)
target_include_directories(weft_race_worker PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(weft_race_worker PRIVATE ${CMAKE_DL_LIBS} m)
