# A plug-in, built against an installed libphi: cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.22)
project(clip_plugin LANGUAGES CXX)

if(NOT TARGET phi::phi)
  find_package(phi REQUIRED)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
  endif()
endif()

add_library(clip_plugin MODULE clip_kernel.cc)
if(CMAKE_CUDA_COMPILER_LOADED)
  set_source_files_properties(clip_kernel.cc PROPERTIES LANGUAGE CUDA)
endif()
target_link_libraries(clip_plugin PRIVATE phi::phi)
