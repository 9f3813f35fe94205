# phi::paddle_compat, for files from Paddle, and the headers that stand under Paddle's own paths.

set(PHI_PADDLE_HEADERS ${PROJECT_BINARY_DIR}/phi-paddle)

# Each line of the list has Paddle's headers, and may end in "=" and one of ours with their kernels.
set(header_list ${PROJECT_SOURCE_DIR}/cmake/paddle_headers.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header_list})
file(STRINGS ${header_list} lines REGEX "^[^#]")
foreach(line IN LISTS lines)
  string(REGEX MATCH "^([^:]+): ([^=]+)(= (.+))?$" matched "${line}")
  set(folder ${CMAKE_MATCH_1})
  set(text "#pragma once\n#define PHI_HAS_PADDLE_PATHS\n#include \"phi/compat/paddle.h\"\n")
  if(CMAKE_MATCH_4)
    string(APPEND text "#include \"phi/${CMAKE_MATCH_4}.h\"\n")
  endif()
  separate_arguments(names UNIX_COMMAND "${CMAKE_MATCH_2}")
  foreach(name IN LISTS names)
    file(CONFIGURE OUTPUT ${PHI_PADDLE_HEADERS}/paddle/${folder}/${name}.h CONTENT "${text}" @ONLY)
  endforeach()
endforeach()
configure_file(cmake/glog_logging.h.in ${PHI_PADDLE_HEADERS}/glog/logging.h COPYONLY)

add_library(paddle_compat INTERFACE)
add_library(phi::paddle_compat ALIAS paddle_compat)
target_link_libraries(paddle_compat INTERFACE phi)
target_include_directories(paddle_compat INTERFACE $<BUILD_INTERFACE:${PHI_PADDLE_HEADERS}>)
# A file may test this macro before its first include.
target_compile_definitions(paddle_compat INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:PADDLE_WITH_CUDA>)
target_compile_options(paddle_compat INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)
# Its helpers, such as shape functions, may have the names of libphi's, and must still be its own.
target_link_options(paddle_compat INTERFACE $<HOST_LINK:LINKER:-Bsymbolic-functions>)
