# Kernels written in Paddle's manner, as a plug-in. It also builds against an installed libphi.
cmake_minimum_required(VERSION 3.22)
project(ported_kernels LANGUAGES CXX)

if(NOT TARGET phi::phi)
  find_package(phi REQUIRED)
  enable_language(CUDA)
endif()

add_library(ported_kernels MODULE bag_sum_kernel.cu duplicate_kernel.cu join_rows_kernel.cu
                                  scale_where_kernel.cu)
target_link_libraries(ported_kernels PRIVATE phi::paddle_compat)
