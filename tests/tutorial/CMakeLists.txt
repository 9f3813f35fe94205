cmake_minimum_required(VERSION 3.22)
project(tutorial LANGUAGES CXX CUDA)

if(NOT TARGET phi::phi)
  find_package(phi REQUIRED)
endif()
add_library(tutorial MODULE row_length.cu)
target_link_libraries(tutorial PRIVATE phi::phi)
