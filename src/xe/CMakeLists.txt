# Gives the target `const char NAME_source[]`, the text of NAME.cl.
function(weft_embed_opencl target file)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB headers ${here}/kernels/*h ${PROJECT_SOURCE_DIR}/include/weft/xe*)
  get_filename_component(name ${file} NAME_WE)
  add_custom_command(OUTPUT ${name}_source.c DEPENDS ${file} ${headers} ${here}/embed.cmake
    COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${file} -DOUTPUT=${name}_source.c
            -DNAME=${name}_source -DINCLUDE_DIR=${PROJECT_SOURCE_DIR}/include -P ${here}/embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${name}_source.c)
endfunction()

# libweft_xe needs OpenCL's headers to build, and its loader only when a device is opened.
add_library(weft_opencl STATIC opencl.c)
target_include_directories(weft_opencl SYSTEM PUBLIC ${WEFT_OPENCL_INCLUDE_DIR})
target_link_libraries(weft_opencl PUBLIC weft_internal Threads::Threads ${CMAKE_DL_LIBS})

add_library(weft_xe_parts STATIC
  chain.c codes.c device.c general.c hardware.c matrices.c measure.c memory.c program.c run.c
  schedule.c tilings.c)
target_link_libraries(weft_xe_parts PUBLIC weft_opencl m)

foreach(name copy dpas general measure portable reduce)
  weft_embed_opencl(weft_xe_parts kernels/${name}.cl)
endforeach()

add_library(weft_xe MODULE backend.c)
target_link_libraries(weft_xe PRIVATE weft_xe_parts)
target_link_options(weft_xe PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS weft_xe LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
