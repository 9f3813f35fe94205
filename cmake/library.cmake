# libphi.so: the runtime, and one object library per kernel family.

find_package(Threads REQUIRED)
# Not every packaged glog has a CMake configuration.
find_package(PkgConfig REQUIRED)
pkg_check_modules(gflags REQUIRED IMPORTED_TARGET gflags)
pkg_check_modules(glog REQUIRED IMPORTED_TARGET libglog)

# An include reads "phi/primitives/x.h" in the tree, as it does once installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/phi)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/primitives ${PROJECT_BINARY_DIR}/include/phi/primitives
     SYMBOLIC)
set(PHI_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)

# The .cc files in the given folders, and their .cu files if there is a GPU backend.
function(phi_glob_sources result)
  set(patterns "")
  foreach(folder IN LISTS ARGN)
    list(APPEND patterns ${folder}/*.cc)
    if(PHI_HAS_CUDA)
      list(APPEND patterns ${folder}/*.cu)
    endif()
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

phi_glob_sources(runtime_sources common core)
if(PHI_HAS_CUDA)
  list(FILTER runtime_sources EXCLUDE REGEX "/no_gpu\\.cc$")
endif()

add_library(phi SHARED ${runtime_sources})
add_library(phi::phi ALIAS phi)
target_compile_features(phi PUBLIC cxx_std_17)
target_include_directories(phi PUBLIC "$<BUILD_INTERFACE:${PHI_INCLUDE_DIRECTORIES}>")
target_link_libraries(phi PRIVATE PkgConfig::glog PkgConfig::gflags Threads::Threads ${CMAKE_DL_LIBS})
# Without -Bsymbolic-functions, a plug-in's function would replace ours of the same name.
target_link_options(phi PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                    LINKER:-Bsymbolic-functions LINKER:--no-undefined)
set_target_properties(phi PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

file(GLOB all_families CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/kernels kernels/*)
set(PHI_FAMILIES ${PHI_KERNELS})
if(PHI_KERNELS STREQUAL "all")
  set(PHI_FAMILIES ${all_families})
endif()
foreach(family IN LISTS PHI_FAMILIES)
  if(NOT family IN_LIST all_families)
    message(FATAL_ERROR "PHI_KERNELS names \"${family}\", but the families are: ${all_families}")
  endif()
  phi_glob_sources(family_sources kernels/${family})
  add_library(phi_${family} OBJECT ${family_sources})
  target_include_directories(phi_${family} PRIVATE ${PHI_INCLUDE_DIRECTORIES})
  target_sources(phi PRIVATE $<TARGET_OBJECTS:phi_${family}>)
endforeach()
