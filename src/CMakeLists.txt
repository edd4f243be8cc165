# For code that sees weft's internal headers: core and the back ends.
add_library(weft_internal INTERFACE)
target_include_directories(weft_internal INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                   ${PROJECT_SOURCE_DIR}/src)

# Compilers pair up scalar operations in vectors. The spare lanes then raise exception flags, and
# wide loads of fields that were just stored one by one stall.
target_compile_options(weft_internal INTERFACE $<$<COMPILE_LANGUAGE:C>:-fno-tree-slp-vectorize>)

add_library(weft_objects OBJECT
  core/bidding.c core/call.c core/device.c core/dispatch.c core/error.c core/explain.c core/fold.c
  core/gemm.c core/groups.c core/loader.c core/matmul.c core/measure.c core/memo.c core/operands.c
  core/ops.c core/overlap.c core/plan.c core/scaling.c core/settings.c core/signature.c
  core/tensor.c core/type_rules.c core/weights/encodings.c core/weights/gguf.c
  core/weights/import.c core/weights/pack.c core/weights/packing.c core/weights/quantize.c
  core/weights/tensors.c core/weights/unpack.c core/weights/write_codes.c)
target_link_libraries(weft_objects PRIVATE weft_internal)

add_library(weft SHARED $<TARGET_OBJECTS:weft_objects>)
add_library(weft_static STATIC $<TARGET_OBJECTS:weft_objects>)
add_library(weft::weft ALIAS weft)
add_library(weft::static ALIAS weft_static)
set_target_properties(weft PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(weft_static PROPERTIES OUTPUT_NAME weft EXPORT_NAME static)
foreach(library weft weft_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()

# An archive ignores visibility, so internal names such as `fail` would collide with a user's.
# Linking the objects into one lets those names become local.
add_custom_command(TARGET weft_static POST_BUILD
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:weft_static> -o weft.o
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden weft.o
  COMMAND ${CMAKE_COMMAND} -E rm $<TARGET_FILE:weft_static>
  COMMAND ${CMAKE_AR} qcs $<TARGET_FILE:weft_static> weft.o)

add_subdirectory(cpu)
add_subdirectory(blas)
add_subdirectory(cli)
if(WEFT_XE)
  add_subdirectory(xe)
endif()
if(WEFT_CUDA)
  add_subdirectory(cuda)
endif()
