add_library(weft_blas SHARED errors.c submit.c)
target_link_libraries(weft_blas PRIVATE weft::weft Threads::Threads)
set_target_properties(weft_blas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                           INSTALL_RPATH "$ORIGIN")
install(TARGETS weft_blas)

foreach(letter s d c z)
  foreach(bits 32 64)
    set(target weft_blas_${letter}${bits})
    add_library(${target} OBJECT entries.c)
    target_link_libraries(${target} PRIVATE weft::weft)
    target_compile_definitions(${target} PRIVATE LETTER=${letter} INTEGER_BITS=${bits})
    target_compile_options(${target} PRIVATE -fno-plt) # a jump less on the way into libweft
    target_sources(weft_blas PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endforeach()
