# libphi.so, linked from object libraries: the runtime, the launchers, and one per kernel family.

find_package(Threads REQUIRED)
if(PHI_WITH_GLOG)
  # Not every packaged glog has a CMake configuration.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(phi_gflags REQUIRED IMPORTED_TARGET gflags)
  pkg_check_modules(phi_glog REQUIRED IMPORTED_TARGET libglog)
endif()
# The last suffixes are where a wheel's build finds them, in the packages that pyproject.toml names.
find_path(PHI_DLPACK_INCLUDE_DIR dlpack/dlpack.h PATH_SUFFIXES tvm_ffi/include REQUIRED)
find_path(PHI_EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 cmeel.prefix/include/eigen3 REQUIRED)

# An include reads "phi/primitives/x.h" in the tree, as it does once installed.
set(linked_headers ${PROJECT_BINARY_DIR}/include/phi)
file(MAKE_DIRECTORY ${linked_headers}/dlpack)
foreach(layer primitives funcs)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${layer} ${linked_headers}/${layer} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PHI_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h ${linked_headers}/dlpack/dlpack.h SYMBOLIC)
set(PHI_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
configure_file(cmake/build_config.h.in generated/build_config.h)

# The .cc files under the given folders, and their .cu files if there is a GPU backend. A
# *_kernel.cc is one source for both backends, so it is then compiled as CUDA.
function(phi_glob_sources result)
  set(patterns "")
  foreach(folder IN LISTS ARGN)
    list(APPEND patterns ${folder}/*.cc)
    if(PHI_HAS_CUDA)
      list(APPEND patterns ${folder}/*.cu)
    endif()
  endforeach()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
  if(PHI_HAS_CUDA)
    list(FILTER sources INCLUDE REGEX "_kernel\\.cc$")
    set_source_files_properties(${sources} PROPERTIES LANGUAGE CUDA)
  endif()
endfunction()

function(phi_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ${PHI_INCLUDE_DIRECTORIES} ${PROJECT_BINARY_DIR}/generated)
  target_compile_definitions(${name} PRIVATE PHI_IS_BEING_BUILT)
  set(PHI_OBJECTS ${PHI_OBJECTS} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
  set(PHI_SOURCES ${PHI_SOURCES} ${ARGN} PARENT_SCOPE)
endfunction()

set(PHI_OBJECTS "")
set(PHI_SOURCES "")
phi_glob_sources(runtime_sources common core compat)
list(FILTER runtime_sources EXCLUDE REGEX "/(standalone|with_glog)\\.cc$") # linked in below
if(PHI_HAS_CUDA)
  list(FILTER runtime_sources EXCLUDE REGEX "/no_gpu\\.cc$")
endif()
phi_add_objects(phi_runtime ${runtime_sources})
# Its loops run over a handful of axes or arguments, so vectorising them only lengthens a call.
target_compile_options(phi_runtime PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-tree-vectorize -fno-peel-loops>)
phi_glob_sources(funcs_sources funcs)
# The norms take a third of the library's build time, so they are built only with their family.
list(FILTER funcs_sources EXCLUDE REGEX "/funcs/norm/[^/]*$")
phi_add_objects(phi_funcs ${funcs_sources})
set_source_files_properties(funcs/gemm/eigen.cc PROPERTIES
                            COMPILE_OPTIONS -isystem${PHI_EIGEN_INCLUDE_DIR} COMPILE_DEFINITIONS EIGEN_MPL2_ONLY)

file(GLOB all_families CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/kernels kernels/*)
set(PHI_FAMILIES ${PHI_KERNELS})
if(PHI_KERNELS STREQUAL "all")
  set(PHI_FAMILIES ${all_families})
endif()
foreach(family IN LISTS PHI_FAMILIES)
  if(NOT family IN_LIST all_families)
    message(FATAL_ERROR "PHI_KERNELS names \"${family}\", but the families are: ${all_families}")
  endif()
  set(folders kernels/${family})
  if(family STREQUAL "norm")
    list(APPEND folders funcs/norm)
  endif()
  phi_glob_sources(family_sources ${folders})
  phi_add_objects(phi_${family} ${family_sources})
  target_compile_definitions(phi_${family} PRIVATE PHI_FAMILY="${family}")
endforeach()

# Compiles the GPU code for sm_80 as well, to show that it can be. Nothing links it, so it is not
# optimised, which takes a fraction of the time.
if(PHI_HAS_CUDA AND PHI_BUILD_TOOLS)
  list(FILTER PHI_SOURCES INCLUDE REGEX "(\\.cu|_kernel\\.cc)$")
  add_library(phi_sm80_check OBJECT EXCLUDE_FROM_ALL ${PHI_SOURCES})
  target_include_directories(phi_sm80_check PRIVATE ${PHI_INCLUDE_DIRECTORIES} ${PROJECT_BINARY_DIR}/generated)
  target_compile_definitions(phi_sm80_check PRIVATE PHI_IS_BEING_BUILT)
  target_compile_options(phi_sm80_check PRIVATE -O0
                         $<$<VERSION_GREATER_EQUAL:${PHI_CUDA_VERSION},13>:--Ofast-compile=max>)
  set_target_properties(phi_sm80_check PROPERTIES CUDA_ARCHITECTURES 80-real)
endif()

# Links all the objects into a shared library that exports what the version script names.
function(phi_link_library name version_script with_glog)
  add_library(${name} SHARED ${PHI_OBJECTS})
  if(with_glog)
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/core/host/with_glog.cc)
    target_link_libraries(${name} PRIVATE PkgConfig::phi_glog PkgConfig::phi_gflags)
  else()
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/core/host/standalone.cc)
  endif()
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PHI_INCLUDE_DIRECTORIES}>")
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS}
                        $<$<BOOL:${PHI_HAS_CUDA}>:CUDA::cudart_static>)
  # Without -Bsymbolic-functions, a plug-in's function would replace ours of the same name.
  target_link_options(${name} PRIVATE LINKER:--version-script=${version_script}
                      LINKER:-Bsymbolic-functions LINKER:--no-undefined)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${version_script} LINKER_LANGUAGE CXX)
endfunction()

phi_link_library(phi ${PROJECT_SOURCE_DIR}/cmake/exports.map ${PHI_WITH_GLOG})
add_library(phi::phi ALIAS phi)
target_compile_features(phi PUBLIC cxx_std_17)
# The primitives that take a std::tuple call its constexpr functions on the device.
target_compile_options(phi INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>)
set_target_properties(phi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
