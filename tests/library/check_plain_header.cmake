# Fails if phi.h, under INCLUDES, takes in a header of CUDA, glog or gflags.

cmake_minimum_required(VERSION 3.22)
list(TRANSFORM INCLUDES PREPEND -I OUTPUT_VARIABLE include_options)
list(GET INCLUDES 0 public)
execute_process(COMMAND ${CXX} -std=c++17 -M -x c++ ${include_options} ${public}/phi/phi.h
                OUTPUT_VARIABLE dependencies COMMAND_ERROR_IS_FATAL ANY)
if(dependencies MATCHES "/(cuda_runtime[^ ]*|glog/[^ ]*|gflags/[^ ]*|core/logging\\.h|flag_macros\\.h)")
  message(SEND_ERROR "phi.h must be plain C++, but it includes ${CMAKE_MATCH_1}")
endif()
