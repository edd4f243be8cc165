# The Python package. The build tree holds a working copy: PYTHONPATH=BUILD/python.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

set(package ${PROJECT_BINARY_DIR}/python/weft)
add_library(weft_python MODULE
  binding/binding.c binding/call.c binding/chain.c binding/device.c binding/framework.c
  binding/gemm.c binding/held.c binding/keywords.c binding/matmul.c binding/module.c
  binding/ndarray.c binding/operands.c binding/options.c binding/types.c binding/weights.c)
target_compile_definitions(weft_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(weft_python PRIVATE weft::weft Python::Module Python::NumPy ${CMAKE_DL_LIBS})
set_target_properties(weft_python PROPERTIES
  PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

if(SKBUILD)
  # The package's folder is the installation prefix. A wheel would turn each link into a copy.
  install(TARGETS weft_python LIBRARY DESTINATION .)
  set_property(TARGET weft weft_blas PROPERTY VERSION)
  set_property(TARGET weft weft_blas PROPERTY SOVERSION)
else()
  file(GLOB modules CONFIGURE_DEPENDS weft/*)
  list(FILTER modules EXCLUDE REGEX __pycache__)
  file(MAKE_DIRECTORY ${package})
  foreach(path ${modules} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
    get_filename_component(name ${path} NAME)
    file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
