# Compiles each public header alone: the .h files with CXX and no CUDA, the .cuh files with NVCC
# for its default architecture.

cmake_minimum_required(VERSION 3.22)
list(TRANSFORM INCLUDES PREPEND -I OUTPUT_VARIABLE include_options)

foreach(folder IN LISTS INCLUDES)
  file(GLOB_RECURSE found FOLLOW_SYMLINKS ${folder}/*.h ${folder}/*.cuh)
  list(APPEND headers ${found})
endforeach()

list(FILTER headers EXCLUDE REGEX "/dlpack/")

foreach(header IN LISTS headers)
  if(header MATCHES "\\.h$")
    set(command ${CXX} -fsyntax-only -x c++)
  elseif(NVCC)
    set(command ${NVCC} -x cu --ptx -o /dev/null)
  else()
    continue()
  endif()
  execute_process(COMMAND ${command} -std=c++17 ${include_options} -include ${header} /dev/null
                  RESULT_VARIABLE failed)
  if(failed)
    message(SEND_ERROR "${header} does not compile alone")
  endif()
endforeach()

list(GET INCLUDES 0 public)
execute_process(COMMAND ${CXX} -std=c++17 -M -x c++ ${include_options} ${public}/phi/phi.h
                OUTPUT_VARIABLE dependencies COMMAND_ERROR_IS_FATAL ANY)
if(dependencies MATCHES "/(cuda_runtime[^ ]*|glog/[^ ]*|gflags/[^ ]*|core/logging\\.h|flag_macros\\.h)")
  message(SEND_ERROR "phi.h must be plain C++, but it includes ${CMAKE_MATCH_1}")
endif()
