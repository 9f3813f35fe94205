# The package phi_kernels, importable from <build>/python.

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The headers of Python 3.11 or later are needed; install python3-dev")
  endif()
  message(STATUS "libphi: Python 3.11 and its headers were not found, so there is no Python package")
  return()
endif()
set(PHI_PYTHON ${Python_EXECUTABLE} PARENT_SCOPE)
set(package ${PROJECT_BINARY_DIR}/python/phi_kernels)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${package})

# Paddle ships a libphi.so with the same C++ symbols. So this copy has a name of its own, and
# exports only the C ABI.
phi_link_library(phi_kernels ${CMAKE_CURRENT_SOURCE_DIR}/c_abi.map OFF)

# The limited API makes one build serve every later Python.
add_library(phi_native MODULE native/framework.cc native/module.cc native/plans.cc
                              native/shapes.cc native/values.cc)
target_include_directories(phi_native PRIVATE ${PHI_INCLUDE_DIRECTORIES})
target_include_directories(phi_native SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_compile_definitions(phi_native PRIVATE Py_LIMITED_API=0x030B0000)
set_target_properties(phi_native PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so)

file(GLOB sources CONFIGURE_DEPENDS phi_kernels/*.py phi_kernels/*.pyi phi_kernels/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

add_custom_command(OUTPUT ${package}/ops.pyi DEPENDS phi_kernels phi_native ${sources}
                   COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
                           ${Python_EXECUTABLE} -B -m phi_kernels._stubs ${package}/ops.pyi VERBATIM)
add_custom_target(phi_python ALL DEPENDS ${package}/ops.pyi)

if(SKBUILD)
  install(TARGETS phi_kernels phi_native DESTINATION phi_kernels)
  install(FILES ${sources} ${package}/ops.pyi DESTINATION phi_kernels)
endif()
