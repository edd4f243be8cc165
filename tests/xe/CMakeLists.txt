add_executable(weft_xe_header_test header.c)
target_link_libraries(weft_xe_header_test PRIVATE weft_harness weft_internal)
add_test(NAME xe_header COMMAND weft_xe_header_test)

if(NOT WEFT_XE)
  return()
endif()

add_library(weft_xe_messages STATIC)
weft_embed_opencl(weft_xe_messages messages.cl)

# Without a GPU these skip, unless WEFT_XE_MODEL or WEFT_XE_DEVICE is set.
add_executable(weft_xe_test backend.c far.c host.c messages.c)
target_link_libraries(weft_xe_test PRIVATE weft_harness weft::weft weft_xe_parts weft_xe_messages)
add_dependencies(weft_xe_test weft_xe)
add_test(NAME xe COMMAND weft_xe_test)

if(NOT WEFT_SANITIZE) # it replaces malloc, as a sanitizer does
  add_executable(weft_xe_scarcity_test host.c scarcity.c)
  target_link_libraries(weft_xe_scarcity_test PRIVATE weft_harness weft::weft weft_xe_parts)
  add_dependencies(weft_xe_scarcity_test weft_xe)
  add_test(NAME xe_scarcity COMMAND weft_xe_scarcity_test)
endif()

add_library(weft_xe_programs MODULE programs.c)
target_link_libraries(weft_xe_programs PRIVATE weft_xe_parts weft_xe_messages)
