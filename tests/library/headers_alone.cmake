# The target phi_headers_alone compiles each public header by itself: the .h files as plain C++, and
# the .cuh files for nvcc's default architecture.

file(GLOB_RECURSE public CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include/phi
     ${PROJECT_SOURCE_DIR}/include/phi/*)
file(GLOB_RECURSE linked CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/primitives/* ${PROJECT_SOURCE_DIR}/funcs/*)

add_library(phi_headers_alone OBJECT EXCLUDE_FROM_ALL)
target_include_directories(phi_headers_alone PRIVATE ${PHI_INCLUDE_DIRECTORIES})
target_compile_options(phi_headers_alone PRIVATE -O0)
set_target_properties(phi_headers_alone PROPERTIES CUDA_ARCHITECTURES OFF)
foreach(header IN LISTS public linked)
  if(header MATCHES "\\.h$")
    set(source alone/${header}.cc)
  elseif(header MATCHES "\\.cuh$" AND PHI_HAS_CUDA)
    set(source alone/${header}.cu)
  else()
    continue()
  endif()
  file(CONFIGURE OUTPUT ${source} CONTENT "#include \"phi/${header}\"\n")
  target_sources(phi_headers_alone PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${source})
endforeach()
